// Reading a chart by pointer or keyboard, and picking out one curve from its legend.
const RATES_ON_AXES = { roc: ["fpr", "recall"], pr: ["recall", "precision"] };

function fillTip(tip, title, lines) {
  const cells = lines.flatMap(([label, value]) => [make("span", "", label), make("b", "", value)]);
  tip.replaceChildren(make("strong", "", title), ...cells);
}

function axisOf(figure, side) {
  const [first, last, percent] = JSON.parse(find(".plot", figure).dataset[side]);
  const places = Math.max(2 - Math.floor(Math.log10(last - first)), 3);
  return {
    label: find(`.${side}-label`, figure).textContent || find("h3", figure).textContent,
    place: (value) => (value - first) / (last - first),
    spell: (value) => (percent ? spellShare(value) : value.toLocaleString("en-US", { maximumFractionDigits: places })),
  };
}

function pointsOf(figure, curve) {
  if (curve.dataset.points) return JSON.parse(curve.dataset.points).map(([x, y, name]) => ({ x, y, name }));
  const model = counts.models[curve.dataset.model], [across, up] = RATES_ON_AXES[figure.dataset.kind];
  const points = (model?.thresholds ?? []).map((threshold, cut) => {
    const rates = ratesOf(outcomesAt(model, cut));
    return { x: rates[across], y: rates[up], threshold };
  });
  return points.filter(({ x, y }) => !Number.isNaN(x + y));
}

function setUpChart(figure) {
  const plot = find(".plot", figure), buttons = findAll(".legend button", figure);
  const across = axisOf(figure, "x"), up = axisOf(figure, "y");
  const dot = make("i", "mark"), tip = make("div", "tip");
  const curves = buttons.map((button) => {
    const drawn = find(`g[data-series="${button.value}"]`, plot);
    const points = pointsOf(figure, drawn).sort((a, b) => a.x - b.x);
    return points.map((point) => ({ ...point, button, colour: drawn.style.color }));
  });
  let pinned, shown;

  function spotlight(button = pinned) {
    for (const part of findAll("[data-series]", plot)) {
      part.classList.toggle("dim", button !== undefined && part.dataset.series !== button.value);
    }
  }

  function read(point) {
    if (!point || point === shown) return;
    const { x, y, name, threshold, button, colour } = (shown = point);
    const lines = [[up.label, up.spell(y)], [across.label, name ?? across.spell(x)]];
    if (threshold !== undefined) lines.unshift([words.threshold, threshold ?? words.nothing]);
    fillTip(tip, button.dataset.name, lines);
    tip.classList.toggle("high", up.place(y) < 0.5);
    dot.style.cssText = `--c:${colour};left:${100 * across.place(x)}%;bottom:${100 * up.place(y)}%`;
    if (!tip.isConnected) plot.append(dot, tip);
    spotlight(button);
  }

  function close() {
    shown = undefined;
    dot.remove();
    tip.remove();
    spotlight();
  }

  function nearest(points, left, height) {
    const distance = ({ x, y }) => Math.hypot(across.place(x) - left, up.place(y) - height);
    return points.reduce((a, b) => (distance(b) < distance(a) ? b : a), points[0]);
  }

  function point(event) {
    const box = plot.getBoundingClientRect();
    const points = pinned ? curves[buttons.indexOf(pinned)] : curves.flat();
    read(nearest(points, (event.clientX - box.left) / box.width, (box.bottom - event.clientY) / box.height));
  }

  function step(event) {
    if (event.key === "Escape") return close();
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const index = Math.max(buttons.indexOf(shown?.button ?? pinned), 0), own = curves[index];
    const at = own.indexOf(shown), last = own.length - 1;
    const along = { ArrowLeft: at - 1, ArrowRight: at + 1, PageDown: at - 10, PageUp: at + 10, Home: 0, End: last };
    const other = { ArrowUp: index - 1, ArrowDown: (index + 1) % curves.length }[event.key];
    if (event.key in along) read(own[Math.min(Math.max(along[event.key], 0), last)]);
    else if (other === undefined) return;
    else read(shown ? nearest(curves.at(other), across.place(shown.x), up.place(shown.y)) : own[0]);
    event.preventDefault();
  }

  tip.role = "status";
  plot.tabIndex = 0;
  plot.addEventListener("pointermove", point);
  plot.addEventListener("pointerdown", point);
  // A lifted finger should leave the reading up.
  plot.addEventListener("pointerleave", (event) => event.pointerType === "touch" || close());
  plot.addEventListener("keydown", step);
  plot.addEventListener("focus", () => {
    if (!shown) read(nearest(curves[Math.max(buttons.indexOf(pinned), 0)], 0.5, 0.5));
  });
  plot.addEventListener("blur", close);
  for (const button of buttons) {
    for (const type of ["mouseenter", "focus"]) button.addEventListener(type, () => spotlight(button));
    for (const type of ["mouseleave", "blur"]) button.addEventListener(type, () => spotlight());
    button.addEventListener("click", () => {
      pinned = pinned === button ? undefined : button;
      for (const each of buttons) each.setAttribute("aria-pressed", each === pinned);
      spotlight();
    });
  }
}

function setUpMatrix(table) {
  const tip = make("div", "tip floating"), figure = table.closest("figure");
  const [above, header] = table.tHead.rows;
  const amount = (cell) => Number(cell.textContent.replaceAll(",", ""));

  function point(event) {
    const cell = event.target.closest("tbody td:not(.total)");
    if (!cell) return tip.remove();
    const row = cell.parentNode, total = amount(row.lastElementChild);
    fillTip(tip, spellCount(amount(cell)), [
      [header.cells[0].textContent, row.cells[0].textContent],
      [above.cells[1].textContent, header.cells[cell.cellIndex].textContent],
      [table.dataset.share, total ? spellShare(amount(cell) / total) : words.undefined],
    ]);
    figure.append(tip);
    const box = cell.getBoundingClientRect(), frame = figure.getBoundingClientRect();
    tip.style.left = `${Math.max(Math.min(box.left - frame.left, frame.width - tip.offsetWidth), 0)}px`;
    tip.style.top = `${box.bottom - frame.top + 4}px`;
  }

  table.addEventListener("pointerover", point);
  table.addEventListener("pointerleave", (event) => event.pointerType === "touch" || tip.remove());
  table.parentNode.addEventListener("blur", () => tip.remove());
}

findAll("figure.curves").forEach(setUpChart);
findAll(".heatmap").forEach(setUpMatrix);
