// The threshold slider and the curves' read-out. Every count comes precomputed from the audit.
(() => {
  const { models, words } = JSON.parse(document.getElementById("counts").textContent);
  const find = (selector, within = document) => within.querySelector(selector);
  const findAll = (selector, within = document) => [...within.querySelectorAll(selector)];

  function make(tag, className, text = "") {
    return Object.assign(document.createElement(tag), { className, textContent: text });
  }

  function outcomesAt(model, cut) {
    const tp = model.tp[cut], fp = model.fp[cut];
    return { tp, fp, fn: model.tp.at(-1) - tp, tn: model.fp.at(-1) - fp };
  }

  function ratesOf({ tp, fp, fn, tn }) {
    return {
      precision: tp / (tp + fp),
      recall: tp / (tp + fn),
      f1: (2 * tp) / (2 * tp + fp + fn),
      fpr: fp / (fp + tn),
    };
  }

  function spellCount(count) {
    const digits = count >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
    return count.toLocaleString("en-US", digits);
  }

  function spellRate(rate) {
    if (Number.isNaN(rate)) return words.undefined;
    let places = 3;
    while (places < 6 && rate % 1 && !(rate.toFixed(places) % 1)) places++;
    return rate.toFixed(places);
  }

  // Every digit is there to copy, since a rounded threshold flags other rows; the tail is faint.
  function spellThreshold(value) {
    if (value === null) return [words.nothing];
    const [, head, tail, power] = /^(-?\d+(?:\.0*\d{0,3})?)(\d*)(.*)$/.exec(String(value));
    return [head, make("small", "", tail), power];
  }

  function setUpSlider() {
    const form = find("#controls");
    const [picker, slider, readout] = ["select", "input", "output"].map((tag) => find(tag, form));
    const current = () => models[picker.selectedIndex];

    function show(outcomes, threshold) {
      for (const slot of findAll("[data-count]")) {
        slot.textContent = spellCount(outcomes[slot.dataset.count]);
      }
      const rates = ratesOf(outcomes);
      for (const slot of findAll("[data-rate]")) {
        const rate = rates[slot.dataset.rate];
        slot.textContent = spellRate(rate);
        slot.style.setProperty("--fill", `${100 * (rate || 0)}%`);
      }
      readout.replaceChildren(...threshold);
      slider.setAttribute("aria-valuetext", readout.textContent);
    }

    function reset() {
      const model = current(), { audited } = model;
      const caption = find("[data-title]");
      caption.textContent = caption.dataset.title.replace("{}", () => model.name);
      find("#rule").textContent = model.rule;
      find("#errors").style.setProperty("--c", model.colour);
      for (const part of [slider.parentNode, find("button", form), find("#slider-note")]) {
        part.hidden = !model.tp;
      }
      if (model.tp) {
        // Cross-fitted counts, or a model's own predict, may lie on no single cut.
        const flagged = audited.tp + audited.fp;
        const nearest = model.tp.findIndex((tp, cut) => tp + model.fp[cut] >= flagged);
        slider.max = model.tp.length - 1;
        slider.value = slider.max - (model.chosen ?? nearest);
      }
      const single = model.chosen != null && model.threshold !== null;
      show(audited, single ? spellThreshold(model.threshold) : [words.audited]);
    }

    slider.addEventListener("input", () => {
      const cut = slider.max - slider.value;
      show(outcomesAt(current(), cut), spellThreshold(current().thresholds[cut]));
    });
    picker.addEventListener("change", reset);
    find("button", form).addEventListener("click", reset);
    form.hidden = models.length === 1 && !models[0].tp;
    reset();
  }

  function spotlight(figure, id) {
    for (const part of findAll("[data-model]", figure)) {
      part.classList.toggle("dim", id !== undefined && part.dataset.model !== String(id));
    }
  }

  function setUpReadout(figure, across, up) {
    const plot = find(".plot", figure), dot = make("i", "mark"), tip = make("div", "tip");
    const points = models
      .filter((model) => model.tp && find(`[data-model="${model.id}"]`, figure))
      .flatMap((model) =>
        model.thresholds.map((threshold, cut) => {
          const rates = ratesOf(outcomesAt(model, cut));
          return { model, threshold, x: rates[across], y: rates[up] };
        }),
      )
      .filter(({ x, y }) => !Number.isNaN(x + y));
    if (!points.length) return;

    function read(event) {
      const box = plot.getBoundingClientRect();
      const pointer = [(event.clientX - box.left) / box.width, (box.bottom - event.clientY) / box.height];
      const distance = ({ x, y }) => Math.hypot(x - pointer[0], y - pointer[1]);
      const { model, threshold, x, y } = points.reduce((a, b) => (distance(b) < distance(a) ? b : a));
      const lines = [
        [words.threshold, threshold === null ? words.nothing : +threshold.toPrecision(6)],
        [words[up], spellRate(y)],
        [words[across], spellRate(x)],
      ];
      tip.replaceChildren(
        make("strong", "", model.name),
        ...lines.flatMap(([label, value]) => [make("span", "", label), make("b", "", value)]),
      );
      tip.classList.toggle("high", y < 0.4);
      dot.style.cssText = `--c:${model.colour};left:${100 * x}%;bottom:${100 * y}%`;
      plot.append(dot, tip);
      spotlight(figure, model.id);
    }

    plot.addEventListener("pointermove", read);
    plot.addEventListener("pointerdown", read);
    plot.addEventListener("pointerleave", (event) => {
      if (event.pointerType === "touch") return; // A lifted finger should leave the reading up.
      dot.remove();
      tip.remove();
      spotlight(figure);
    });
  }

  setUpSlider();
  for (const figure of findAll('[data-kind="roc"]')) setUpReadout(figure, "fpr", "recall");
  for (const figure of findAll('[data-kind="pr"]')) setUpReadout(figure, "recall", "precision");
  for (const entry of findAll(".legend [data-model]")) {
    const figure = entry.closest("figure");
    entry.addEventListener("mouseenter", () => spotlight(figure, entry.dataset.model));
    entry.addEventListener("mouseleave", () => spotlight(figure));
  }
})();
