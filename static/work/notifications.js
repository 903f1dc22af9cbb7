// The browser's notifications. They need HTTPS or localhost, and the user's permission.
const STORE = "recollect/notified";

export const permission = () => (isSecureContext && "Notification" in window ? Notification.permission : "unsupported");

// Only for a click: a page that asks by itself is refused for good.
export async function askPermission() {
  await Notification.requestPermission();
  document.dispatchEvent(new Event("permissionchange"));
}

const shown = new Map();
export const keyOf = ({ id, due_at }) => `${id}@${due_at}`;

// Shows each reminder once in this browser, however many tabs are open, and closes those that are no longer due.
export async function notify(due) {
  const keys = due.map(keyOf);
  for (const [key, notification] of shown) {
    if (!keys.includes(key) && shown.delete(key)) notification.close();
  }
  if (permission() !== "granted" || !due.length) return;
  await navigator.locks.request(STORE, () => {
    try {
      const known = JSON.parse(localStorage.getItem(STORE)) ?? [];
      const fresh = due.filter((each) => !known.includes(keyOf(each)));
      localStorage.setItem(STORE, JSON.stringify([...known, ...fresh.map(keyOf)].slice(-500)));
      for (const reminder of fresh.slice(0, 3)) {
        const tag = keyOf(reminder);
        const notification = new Notification(reminder.text, { body: `Due at ${reminder.time}`, tag });
        notification.onclick = () => focus();
        shown.set(tag, notification);
      }
    } catch {
      // Storage is off, or this is Android, where a page cannot notify. The page itself still shows the item.
    }
  });
}
