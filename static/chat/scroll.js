// Follows the end of the transcript as it grows, unless the user has scrolled up.
import { byId } from "./controls.js";

const NEAR = 40; // pixels from the end
const FAR = 160;
const [scroller, latest] = [byId("scroller"), byId("latest")];
let isFollowing = false;
let lastTop = 0;

const gap = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight;

function savePosition() {
  lastTop = scroller.scrollTop;
  latest.hidden = isFollowing || gap() < FAR || !byId("transcript").hasChildNodes();
}

function settle() {
  if (isFollowing) scroller.scrollTop = scroller.scrollHeight;
  savePosition();
}

export function follow(shouldFollow = true) {
  isFollowing = shouldFollow;
  settle();
}

// Stops at the top of a node that has to be read from its start, if following the end would hide that.
export function keepTopInView(node) {
  if (!isFollowing || !node.offsetParent) return;
  settle();
  if (node.getBoundingClientRect().top >= scroller.getBoundingClientRect().top) return;
  node.scrollIntoView({ block: "start" });
  follow(false);
}

// Runs a change above the visible part without moving that part.
export function keepingPlace(change) {
  const fromEnd = scroller.scrollHeight - scroller.scrollTop;
  isFollowing = false;
  change();
  scroller.scrollTop = scroller.scrollHeight - fromEnd;
}

scroller.addEventListener("scroll", () => {
  // Shrinking content also lowers the scroll position, but leaves it at the end.
  if (scroller.scrollTop < lastTop && gap() > 2) isFollowing = false;
  else if (scroller.scrollTop > lastTop && gap() < NEAR) isFollowing = true;
  savePosition();
});
// Stop following at once, or the next token would scroll back before the scroll event arrives.
scroller.addEventListener("wheel", (event) => event.deltaY < 0 && scroller.scrollTop > 0 && follow(false), {
  passive: true,
});

const observer = new ResizeObserver(settle);
observer.observe(byId("column"));
observer.observe(scroller);
