// Keeps a page current by fetching it again and patching what differs, so that focus, scrolling and typing survive.

const BUSY_MS = 1500;
const IDLE_MS = 6000;
// A page that is slow to answer is asked for less often, so that an open tab costs the operator little.
const BACKOFF_FACTOR = 10;
// Without an answer, the page first says that it is out of date, and later asks again.
const OVERDUE_MS = 5000;
const GIVE_UP_MS = 20_000;

// A refresh leaves these elements alone, since the browser holds their state.
const KEPT = "[data-keep], dialog[open]";

function patch(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.matches(KEPT) || old.isEqualNode(fresh)) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (value === null) old.removeAttribute(name);
    else if (value !== old.getAttribute(name)) old.setAttribute(name, value);
  }
  const ids = new Set([...fresh.children].map((child) => child.id));
  for (const child of [...old.children]) if (child.id && !ids.has(child.id)) child.remove();
  let next = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    const known = child.id && [...old.children].find((other) => other.id === child.id);
    while (known && next && next !== known) next = drop(next);
    while (child instanceof Element && next instanceof Text) next = drop(next);
    if (next?.nodeName === child.nodeName && next.id === child.id) {
      patch(next, child);
      next = next.nextSibling;
    } else {
      old.insertBefore(child, next);
    }
  }
  while (next) next = drop(next);
}

function drop(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

async function refresh() {
  const address = location.href;
  const response = await fetch(address, { headers: { "X-Dagwright-Refresh": "1" }, signal: AbortSignal.timeout(GIVE_UP_MS) });
  if (response.status === 401) return location.reload(); // The session has ended, and a reload leads to the sign-in.
  if (response.status === 403) return showRefusal(response);
  if (!response.ok) throw new Error(response.statusText);
  const page = parse(await response.text());
  if (address !== location.href) return; // A notice has been dismissed meanwhile.
  patch(document.querySelector("main"), page.querySelector("main"));
  document.title = page.title;
  dispatchEvent(new Event("refreshed"));
}

// Nothing of the old page may stay, not even what a refresh keeps, such as a log or an open dialog.
async function showRefusal(response) {
  const main = document.querySelector("main");
  main.replaceChildren((document.title = "You may no longer see this page"));
  delete main.dataset.live;
  const page = parse(await response.text());
  if (page.querySelector("main #error")) main.replaceWith(page.querySelector("main"));
}

function parse(html) {
  return new DOMParser().parseFromString(html, "text/html");
}

const offline = document.getElementById("offline");
for (let pace, took = 0; (pace = document.querySelector("main").dataset.live); ) {
  const pause = Math.max(pace === "busy" ? BUSY_MS : IDLE_MS, Math.min(BACKOFF_FACTOR * took, 2 * IDLE_MS));
  await new Promise((resolve) => setTimeout(resolve, pause));
  if (document.hidden) continue;
  const began = performance.now();
  const overdue = setTimeout(() => (offline.hidden = false), OVERDUE_MS);
  offline.hidden = await refresh().then(() => true, () => false);
  clearTimeout(overdue);
  took = performance.now() - began;
}
