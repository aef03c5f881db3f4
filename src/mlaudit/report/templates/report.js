// What the page's scripts share, the model picker, and printing. They run as one module.
const find = (selector, within = document) => within.querySelector(selector);
const findAll = (selector, within = document) => [...within.querySelectorAll(selector)];
const words = JSON.parse(find("#words").textContent);

function make(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

function spellCount(count) {
  const digits = count >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  return count.toLocaleString("en-US", digits);
}

// Like the report's own figures, a rate is never rounded to perfect or nil.
function placesFor(rate) {
  const whole = Math.abs(rate - Math.round(rate)) < 1e-12; // Sums of weights are not exact.
  let places = 3;
  while (places < 6 && !whole && !(rate.toFixed(places) % 1)) places++;
  return places;
}

const spellRate = (rate) => (Number.isNaN(rate) ? words.undefined : rate.toFixed(placesFor(rate)));
const spellShare = (share) => `${(100 * share).toFixed(placesFor(share) - 2)}%`;

for (const form of findAll(".picker > form")) {
  const select = find("select", form), panels = findAll(".panel", form.parentNode);
  const pick = () => panels.forEach((panel, at) => (panel.hidden = at !== select.selectedIndex));
  select.addEventListener("change", pick);
  addEventListener("pageshow", pick);
  form.addEventListener("submit", (event) => event.preventDefault());
  form.hidden = false;
}

// Nobody can open a closed section on paper.
addEventListener("beforeprint", () => {
  const closed = findAll("details:not([open])");
  for (const details of closed) details.open = true;
  addEventListener("afterprint", () => closed.forEach((each) => (each.open = false)), { once: true });
});
