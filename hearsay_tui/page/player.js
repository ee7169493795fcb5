"use strict";
const sounds = [...document.querySelectorAll("audio")];
const lines = [...document.querySelectorAll("tr[data-start]")];
const timeline = document.querySelector(".timeline");
const start = (element) => Number(element.dataset.start);
const end = (element) => Number(element.dataset.end);
const holds = (element, time) => start(element) <= time && time < end(element);
const soundAt = (time) => sounds.find((sound) => holds(sound, time));
let stopAt = Infinity;

function play(from, to) {
  const sound = soundAt(from);
  if (!sound) return;
  stopAt = to;
  sound.currentTime = from - start(sound);
  sound.play().catch(() => {}); // It fails when a second click interrupts it.
}

for (const sound of sounds) {
  sound.addEventListener("play", () => sounds.filter((other) => other !== sound).forEach((other) => other.pause()));
  sound.addEventListener("timeupdate", () => {
    const now = start(sound) + sound.currentTime;
    if (now >= stopAt && !sound.paused) {
      sound.pause();
      stopAt = Infinity;
    }
    timeline.style.setProperty("--head", "2px");
    timeline.style.setProperty("--now", `${Math.min(100, (100 * now) / timeline.dataset.length)}%`);
    for (const line of lines) line.classList.toggle("now", holds(line, now));
  });
}

for (const button of document.querySelectorAll("button")) {
  button.disabled = !soundAt(start(button));
  button.addEventListener("click", () => play(start(button), end(button)));
}

document.body.classList.toggle("audible", sounds.length > 0);
for (const track of document.querySelectorAll(".track")) {
  track.addEventListener("click", (event) => {
    const box = track.getBoundingClientRect();
    if (!event.target.closest("button")) play(((event.clientX - box.left) / box.width) * timeline.dataset.length, Infinity);
  });
}

addEventListener("beforeprint", () => {
  const folded = document.querySelectorAll("details:not([open])");
  folded.forEach((details) => (details.open = true));
  addEventListener("afterprint", () => folded.forEach((details) => (details.open = false)), { once: true });
});
