// Offers the browser's time zone on a form that has not been sent yet.
const select = document.querySelector("[data-guess-zone]");
const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
if (!document.querySelector(".errorlist") && [...select.options].some((option) => option.value === zone)) {
  select.value = zone;
}
