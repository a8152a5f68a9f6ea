"use strict";

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.closest("input, textarea, select")) return;
  const box = document.querySelector("main input[name=q]") ?? document.querySelector("input[name=q]");
  if (!box) return;
  event.preventDefault();
  box.focus();
  box.select();
});

// A second click on a slow form would be refused as done already, and hide the answer to the first.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  if (form.ariaBusy) event.preventDefault();
  form.ariaBusy = "true";
});
window.addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
});

// Follows a sleep that is under way, and shows its outcome. Without scripts, the page reloads itself.
async function follow(panel) {
  const cursor = panel.querySelector("[data-cursor]");
  try {
    const response = await fetch(panel.dataset.follow);
    if (response.status >= 500) throw new Error(response.statusText);
    const run = response.ok ? await response.json() : {};
    if (run.status !== "running") return location.reload();
    panel.querySelector("progress").value = run.percent;
    cursor.textContent = run.cursor;
  } catch {
    cursor.textContent = "The server is not answering. Still trying…";
  }
  setTimeout(follow, 600, panel);
}
document.querySelectorAll("[data-follow]").forEach(follow);
