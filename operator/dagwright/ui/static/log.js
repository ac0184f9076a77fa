// Follows a task's log. Its text only ever becomes text nodes.

const PAUSE_MS = 1000;
const GIVE_UP_MS = 20_000;
const MOST_CHARACTERS = 2_000_000;
// Colours and cursor movements, which mean nothing outside a terminal.
const ESCAPES = /\x1b\[[0-9;?]*[A-Za-z]/g;

async function read(address) {
  const response = await fetch(address, { signal: AbortSignal.timeout(GIVE_UP_MS) });
  return response.ok ? response.json() : null;
}

async function follow(log) {
  const address = new URL(log.dataset.source, location);
  let length = 0;
  while (log.isConnected) {
    const chunk = await read(address).catch(() => null);
    if (chunk) {
      const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
      let cut = !address.searchParams.has("offset") && chunk.start > 0;
      const text = chunk.text.replace(ESCAPES, "");
      if (text) log.append(text);
      for (length += text.length; length > MOST_CHARACTERS; cut = true) {
        length -= log.removeChild(log.firstChild).length;
      }
      if (cut) log.previousElementSibling.hidden = false;
      if (atEnd) log.scrollTop = log.scrollHeight;
      address.searchParams.set("offset", chunk.offset);
      log.dataset.empty = chunk.finished ? "Nothing was written, or the log is no longer kept." : "No output yet.";
      if (chunk.finished && !chunk.more) return;
    } else {
      log.dataset.empty = "The log cannot be read just now. Trying again.";
    }
    if (!chunk?.more) await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
  }
}

// A refresh brings a new element when a new try begins.
let followed;
function attach() {
  const log = document.querySelector(".log");
  if (log && log !== followed) follow((followed = log));
}
attach();
addEventListener("refreshed", attach);
