// Hands an HTML artifact to its sandbox. See sandbox.py.

const frame = document.querySelector("iframe[data-source]");
const content = fetch(frame.dataset.source).then((answer) => (answer.ok ? answer.text() : Promise.reject(answer)));

addEventListener("message", async function handOver(event) {
  if (event.source !== frame.contentWindow) return;
  removeEventListener("message", handOver);
  frame.contentWindow.postMessage(await content.catch(() => "The artifact could not be read."), "*");
});
frame.src = frame.dataset.sandbox;
