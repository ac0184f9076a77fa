// Light or dark: the system's choice, unless the button has overruled it. Runs before the first paint.

function applyTheme() {
  document.documentElement.dataset.theme = localStorage.theme ?? "system";
}
applyTheme();

addEventListener("click", ({ target }) => {
  if (!target.closest("#theme")) return;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const chosen = (localStorage.theme ?? system) === "dark" ? "light" : "dark";
  if (chosen === system) localStorage.removeItem("theme");
  else localStorage.theme = chosen;
  applyTheme();
});
