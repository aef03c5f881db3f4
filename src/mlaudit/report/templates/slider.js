// The threshold slider. Every count comes precomputed from the audit; cut 0 flags nothing.
const counts = JSON.parse(find("#counts")?.textContent ?? "null");

function outcomesAt(model, cut) {
  const tp = model.tp[cut], fp = model.fp[cut];
  return { tp, fp, fn: model.tp.at(-1) - tp, tn: model.fp.at(-1) - fp };
}

function ratesOf({ tp, fp, fn, tn }) {
  return {
    precision: tp / (tp + fp),
    recall: tp / (tp + fn),
    specificity: tn / (tn + fp),
    npv: tn / (tn + fn),
    f1: (2 * tp) / (2 * tp + fp + fn),
    fpr: fp / (fp + tn),
  };
}

// Every digit is there to copy, since a rounded threshold flags other rows; the tail is faint.
function spellThreshold(value) {
  if (value === null) return [words.nothing];
  const [, head, tail, power] = /^(-?\d+(?:\.0*\d{0,3})?)(\d*)(.*)$/.exec(String(value));
  return [head, make("small", "", tail), power];
}

// As people type one: 1,000 or 0,5, with a percent sign, or in full-width digits.
function readNumber(typed) {
  const plain = typed.normalize("NFKC").replace("。", ".").replace(/[\s%]/g, "");
  const grouped = /^[1-9]\d{0,2}(,\d{3})+(\.\d*)?$/.test(plain);
  const digits = grouped ? plain.replaceAll(",", "") : plain.replace(",", ".");
  return /^(\d+\.?\d*|\.\d+)$/.test(digits) ? Number(digits) : NaN;
}

function setUpSlider(form, phrases) {
  const say = (template, values) => template.replace(/\{(\w+)\}/g, (_, key) => values[key]);
  const slider = find("#cut"), readout = find("output", form), fields = findAll("fieldset input", form);
  let panel, model;

  // Scores rise from left to right, whichever end of them is positive.
  const flip = (place) => (model.low ? place : model.tp.length - 1 - place);
  const along = (cut) => `${(100 * flip(cut)) / (model.tp.length - 1)}%`;
  const flaggedAt = (cut) => model.tp[cut] + model.fp[cut];

  // A model's own predict may lie on no cut, and then opens on the nearest.
  function openingCut() {
    const { cut, tp, fp } = model.audited;
    return cut ?? Math.max(model.tp.findIndex((_, at) => flaggedAt(at) >= tp + fp), 0);
  }

  function drawScale() {
    const last = model.tp.length - 1, steps = Math.min(last - 1, 4) || 1;
    const cuts = Array.from({ length: steps + 1 }, (_, at) => 1 + Math.round((at * (last - 1)) / steps));
    const ticks = [...new Set(cuts)].map((cut) => {
      const value = model.thresholds[cut];
      const tick = make("span", "", Math.abs(value) >= 100 ? Math.round(value) : +value.toPrecision(3));
      tick.style.left = along(cut);
      return tick;
    });
    const notch = make("i", "");
    notch.style.left = along(openingCut());
    find(".scale", form).replaceChildren(notch, ...ticks);
    const value = model.own ? phrases.audited : (model.audited.threshold ?? words.nothing);
    find("#opening").textContent = say(phrases.opening, { value });
    find(".ends", form).classList.toggle("turned", model.low);
    find("label[for=cut]").textContent = slider.ariaLabel = model.label;
    slider.max = last;
  }

  function shade(cut, threshold) {
    const region = find(".plot .region", panel);
    if (!region) return;
    const [first, last, , log] = JSON.parse(region.parentNode.dataset.x);
    const margin = Number(region.dataset.margin), start = margin ? model.thresholds[cut] : threshold;
    const edge = (log ? Math.log10(Math.max(start, 0)) : start) + (model.low ? margin : -margin);
    const outside = start === null ? 1 : (model.low ? last - edge : edge - first) / (last - first);
    region.style[model.low ? "right" : "left"] = `${100 * Math.min(Math.max(outside, 0), 1)}%`;
  }

  // Without a cut, the model is shown as it was audited.
  function show(cut = null) {
    const { audited } = model, moved = cut !== null && cut !== audited.cut;
    const outcomes = moved ? outcomesAt(model, cut) : audited, rates = ratesOf(outcomes);
    // A model's own predict has no number, but may flag the same rows as some cut.
    const threshold = moved || model.own ? model.thresholds[cut ?? openingCut()] : audited.threshold;
    for (const slot of findAll("[data-count]", panel)) {
      slot.textContent = spellCount(outcomes[slot.dataset.count]);
    }
    for (const slot of findAll("[data-rate]", panel)) {
      const rate = rates[slot.dataset.rate];
      slot.textContent = spellRate(rate);
      slot.style.setProperty("--fill", `${100 * (rate || 0)}%`);
    }
    const rule = threshold === null ? phrases.noneFlagged : say(model.rule, { value: threshold });
    find("[data-rule]", panel).textContent = moved ? rule + phrases.gap + phrases.moved : "";
    for (const part of findAll("[data-moved]", panel)) part.hidden = !moved;
    find("[data-audited]", panel).hidden = moved;
    shade(cut ?? openingCut(), threshold);

    const flagged = outcomes.tp + outcomes.fp, total = flaggedAt(model.tp.length - 1);
    const tally = { flagged: spellCount(flagged), total: spellCount(total), share: spellShare(flagged / total) };
    find("#flagged").textContent = say(phrases.flagged, tally);
    readout.replaceChildren(...(moved || audited.cut !== null ? spellThreshold(threshold) : [phrases.audited]));
    slider.value = flip(cut ?? openingCut());
    slider.setAttribute("aria-valuetext", `${readout.textContent}; ${find("#flagged").textContent}`);
  }

  // The cut that the typed fields ask for, or what is wrong with them.
  function goal() {
    const typed = fields.filter((field) => field.value.trim());
    if (!typed.length) return {};
    const { recall, rows, fp, fn } = Object.fromEntries(typed.map((f) => [f.name, readNumber(f.value)]));
    if (recall !== undefined) {
      const share = recall > 1 || /[%％]/.test(typed[0].value) ? recall / 100 : recall;
      if (!(share <= 1)) return { wrong: typed, note: phrases.badRecall };
      return { cut: model.tp.findIndex((tp) => tp >= share * model.tp.at(-1) * (1 - 1e-12)) };
    }
    const wrong = typed.filter((field) => Number.isNaN(readNumber(field.value)));
    if (wrong.length) return { wrong, note: phrases.badNumber };
    if (rows !== undefined) return { cut: model.tp.findLastIndex((_, at) => flaggedAt(at) <= rows) };
    if (typed.length < 2) return { note: phrases.bothCosts };
    const costs = model.tp.map((tp, at) => fp * model.fp[at] + fn * (model.tp.at(-1) - tp));
    const least = Math.min(...costs);
    return { cut: costs.indexOf(least), note: say(phrases.cost, { cost: spellCount(least) }) };
  }

  function follow({ cut, wrong = [], note }) {
    const searched = cut !== undefined && fields.some((field) => field.value);
    const thinned = searched && !model.complete && say(phrases.thinned, { count: model.tp.length });
    find("#goal").textContent = [note, thinned].filter(Boolean).join(phrases.gap);
    for (const field of fields) field.setAttribute("aria-invalid", wrong.includes(field));
    show(cut);
  }

  function clear(kept = []) {
    for (const field of fields) if (!kept.includes(field.name)) field.value = "";
  }

  // A typed goal carries over, so that models can be compared at the same recall or workload.
  function pick() {
    panel = find(".panel:not([hidden])", form.parentNode);
    model = counts.models[panel.dataset.model];
    for (const part of findAll(".slider, button, fieldset", form)) part.hidden = !model;
    form.style.setProperty("--c", panel.style.getPropertyValue("--c"));
    if (!model) return;
    drawScale();
    follow(goal());
  }

  slider.addEventListener("input", () => {
    clear();
    follow({ cut: flip(slider.valueAsNumber) });
  });
  for (const field of fields) {
    field.addEventListener("input", () => {
      clear(["fp", "fn"].includes(field.name) ? ["fp", "fn"] : [field.name]);
      follow(goal());
    });
  }
  find("button", form).addEventListener("click", () => {
    clear();
    follow({});
  });
  find("select", form).addEventListener("change", pick);
  addEventListener("pageshow", (event) => event.persisted || pick());
  pick();
}

if (counts) setUpSlider(find("#cut").form, counts.words);
