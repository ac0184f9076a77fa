// Shows times in the zone that the reader has chosen. Pages come in UTC, and only the browser knows the choice.

const BROWSER = "browser";
const picker = document.getElementById("zone");
const own = Intl.DateTimeFormat().resolvedOptions().timeZone;
const DIGITS = { year: "numeric", month: "2-digit", day: "2-digit", hour: "2-digit", minute: "2-digit", second: "2-digit" };

function showTimes() {
  const zone = picker.value === BROWSER ? own : picker.value;
  const format = new Intl.DateTimeFormat("en-US", { ...DIGITS, hourCycle: "h23", timeZone: zone, timeZoneName: "short" });
  for (const time of document.querySelectorAll("time.at, time.ago")) {
    const parts = format.formatToParts(new Date(time.dateTime)).map(({ type, value }) => [type, value]);
    const { year, month, day, hour, minute, second, timeZoneName } = Object.fromEntries(parts);
    const text = `${year.padStart(4, "0")}-${month}-${day} ${hour}:${minute}:${second} ${timeZoneName}`;
    if (time.matches(".ago")) time.title = text;
    else if (time.textContent !== text) time.textContent = text;
  }
}

function restoreChoice() {
  picker.value = localStorage.zone ?? "UTC";
  picker.value ||= "UTC";
  showTimes();
}

const others = Intl.supportedValuesOf("timeZone").filter((zone) => zone !== "UTC");
picker.append(new Option(`${own} (this browser's)`, BROWSER), ...others.map((zone) => new Option(zone)));
picker.addEventListener("change", () => {
  localStorage.zone = picker.value;
  showTimes();
});
restoreChoice();
addEventListener("storage", restoreChoice);
addEventListener("refreshed", showTimes);
