// The page of `view`: the truth and some runs or files, side by side.

import { json, messageOf } from "./api.js";
import { showConfusion } from "./confusion.js";
import { addControls } from "./controls.js";
import { Display } from "./display.js";
import { byId, cover, element, fill, name, report, swatch } from "./dom.js";

/** @import { Vector } from "./camera.js" */
/** @import { Class } from "./display.js" */
/** @import { Stage } from "./stage.js" */
/**
 * @typedef {object} Layer
 * @property {string} name
 * @property {boolean} isTruth
 * @property {string | null} seed
 * @property {{ meanF: number, accuracy: number, confusion: { counts: number[][] } } | null} scores
 * @property {[Vector, number][]} given
 * @property {[number, number][]} rounds For each step of the slider, its round and how many points had a label.
 */

const MAX_PANES = 6;
/** A matrix of more classes would squeeze the panes, so it waits to be asked for. */
const SMALL_MATRIX = 8;

/** @type {(id: string) => boolean} */
const isOn = (id) => byId(id).ariaPressed === "true";

/** @type {(stage: Stage, scenes: string[]) => Promise<void>} */
export async function view(stage, scenes) {
  const choice = options("scene", scenes);
  byId("scene-choice").hidden = scenes.length === 0;
  byId("hint").textContent = "Drag to turn · right-drag to pan · scroll or double-click to zoom";
  addControls(stage);
  choice.onchange = async () => {
    cover("Opening the scene…");
    report("scene", await show(stage, Math.max(choice.selectedIndex, 0)).then(() => null, messageOf));
    cover();
  };
  choice.dispatchEvent(new Event("change"));
}

/** @type {(id: string, texts: string[]) => HTMLSelectElement} Fills a list to choose from, and keeps the choice if it can. */
function options(id, texts) {
  const select = byId(id, HTMLSelectElement);
  const { value } = select;
  select.replaceChildren(...texts.map((text) => element("option", { value: text, selected: text === value }, text)));
  return select;
}

/** @type {(stage: Stage, scene: number) => Promise<void>} */
async function show(stage, scene) {
  stage.canvas.hidden = true;
  const cloud = await stage.open(scene);
  /** @type {{ classes: Class[], layers: Layer[] }} */
  const { classes, layers } = await json(`scenes/${scene}/layers`);
  stage.canvas.hidden = false;
  const truth = layers.find((layer) => layer.isTruth);
  stage.truth = truth && layers.indexOf(truth);
  stage.cell = undefined;
  const display = new Display(stage, cloud, truth ? ["Errors", "Class"] : layers.length > 0 ? ["Class"] : []);
  display.setClasses(classes);
  display.onHide = () => {
    const rows = classes.map((each) => {
      const row = element("span", { className: "row" }, swatch(each.colour), name(each.name));
      return element("li", { className: display.hidden.has(each.id) ? "unseen" : "" }, row, display.eye(each));
    });
    fill("classes", ...rows);
  };
  display.onHide();
  byId("classes-section").hidden = classes.length === 0;

  const seed = options("seed", [...new Set(layers.flatMap((layer) => layer.seed ?? []))]);
  byId("seed-choice").hidden = seed.length === 0;
  const round = byId("round", HTMLInputElement);
  const listed = () => layers.filter((layer) => (layer.seed ?? seed.value) === seed.value);
  const best = listed().sort((a, b) => (b.scores?.meanF ?? 101) - (a.scores?.meanF ?? 101));
  const wanted = new Set(best.slice(0, 2).map((layer) => layer.name));
  const visible = () =>
    listed()
      .filter((layer) => wanted.has(layer.name))
      .slice(0, MAX_PANES);

  function showPanes() {
    const step = round.value === round.max ? Infinity : round.valueAsNumber;
    const panes = visible().map((layer) => ({
      layer: layers.indexOf(layer),
      marks: new Float32Array((isOn("show-given") ? layer.given : []).flatMap(([point, id]) => [...point, id, 0])),
      lastStep: step < layer.rounds.length ? step : 255,
    }));
    stage.panes = panes.length > 0 ? panes : [{ marks: new Float32Array() }];
    const captions = visible().map(({ name: title, scores, rounds }) => {
      const figures = scores ? `mean F ${scores.meanF.toFixed(1)} · accuracy ${scores.accuracy.toFixed(1)}` : "";
      const [number, labelled] = rounds[step] ?? [];
      const note = number ? `round ${number} · ${((100 * labelled) / cloud.points).toFixed(0)}% labelled` : figures;
      return element("div", {}, element("p", {}, element("b", {}, title), element("small", {}, note)));
    });
    fill("captions", ...captions);
    byId("captions").style.gridTemplateColumns = `repeat(${stage.grid[0]}, 1fr)`;
    stage.redraw();
  }

  function showLayers() {
    const rows = listed().map((layer) => {
      const checked = visible().includes(layer);
      const box = element("input", {
        type: "checkbox",
        checked,
        disabled: visible().length === (checked ? 1 : MAX_PANES),
      });
      box.onchange = () => {
        if (!wanted.delete(layer.name)) wanted.add(layer.name);
        showLayers();
      };
      const score = element("small", {}, layer.scores?.meanF.toFixed(1) ?? "");
      return element("li", {}, element("label", { className: "row" }, box, name(layer.name), score));
    });
    fill("layers", ...rows);
    byId("layers-section").hidden = rows.length < 2;

    const steps = Math.max(0, ...visible().map((layer) => layer.rounds.length));
    if (round.max !== `${steps}`) Object.assign(round, { max: steps, value: steps });
    byId("round-choice").hidden = steps === 0;

    const scored = visible().filter((layer) => layer.scores);
    const compared = options(
      "confusion-layer",
      scored.map((layer) => layer.name),
    );
    const compare = () => {
      const layer = scored[compared.selectedIndex];
      stage.cell = undefined;
      if (layer?.scores) showConfusion(stage, classes, layers.indexOf(layer), layer.scores.confusion.counts);
    };
    compared.onchange = compare;
    byId("show-given").hidden = visible().every((layer) => layer.given.length === 0);
    byId("show-confusion").hidden = scored.length === 0;
    byId("confusion").hidden = scored.length === 0 || !isOn("show-confusion");
    compare();
    showPanes();
    stage.refit();
  }

  byId("show-confusion").ariaPressed = String(classes.length <= SMALL_MATRIX);
  for (const [id, update] of Object.entries({ "show-given": showPanes, "show-confusion": showLayers })) {
    byId(id).onclick = () => {
      byId(id).ariaPressed = String(!isOn(id));
      update();
    };
  }
  seed.onchange = showLayers;
  round.oninput = showPanes;
  showLayers();
  stage.fit();
}
