// The link works once, so a second click must not replace the request that is spending it.

let isSent = false;

document.addEventListener("submit", (event) => {
  if (isSent) event.preventDefault();
  isSent = true;
  document.querySelector("button")?.setAttribute("aria-disabled", "true");
});

window.addEventListener("pageshow", (event) => event.persisted && location.reload());
