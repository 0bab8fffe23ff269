// The page of `annotate`.

import { json, messageOf, sentence } from "./api.js";
import { coach } from "./coach.js";
import { addControls } from "./controls.js";
import { Display } from "./display.js";
import { byId, counted, fill, onKey, report, toast } from "./dom.js";
import { listClasses, listMarks, listOutputs } from "./panel.js";
import { placePopover, showPopover } from "./popover.js";
import { NO_CLASS } from "./scene.js";
import { Session } from "./session.js";
import { addTools } from "./tools.js";

/** @import { Vector } from "./camera.js" */
/** @import { State } from "./session.js" */
/** @import { Stage } from "./stage.js" */

/** In pixels. */
const MARK_RADIUS = 6;

/** @type {(stage: Stage, file: string) => Promise<void>} */
export async function annotate(stage, file) {
  const display = new Display(stage, await stage.open(0), ["Class", "Confidence"]);
  stage.plainMode = display.plainMode;
  stage.fit();
  // Near enough to see a point's surroundings, in a room as in a survey.
  const closeUp = Math.min(stage.camera.distance / 3, 35);

  /** @type {State} */
  let state;
  /** @type {number | undefined} */
  let chosen;
  /** @type {Vector | undefined} The click or the suggested point that has the popover. */
  let selected;
  let skipped = 0;
  /** @type {Map<string, string>} */
  const shown = new Map();

  const session = new Session(file, (latest) => {
    state = latest;
    render();
  });
  const clickAt = (/** @type {Vector | undefined} */ point) =>
    state.clicks.find((click) => `${click.point}` === `${point}`);
  const actions = { session, display, choose, visit };

  /** @type {(part: string, inputs: unknown[], update: () => void) => void} A button that is replaced would lose a press. */
  function whenChanged(part, inputs, update) {
    const text = JSON.stringify(inputs);
    if (shown.get(part) !== text) update();
    shown.set(part, text);
  }

  function render() {
    const { classes, clicks, regions, outputs, labels, work, problem } = state;
    if (!classes.some(({ id }) => id === chosen)) chosen = classes[0]?.id;
    if (!stage.question && !clickAt(selected)) selected = undefined;
    whenChanged("classes", [classes, chosen, [...display.hidden]], () => {
      display.setClasses(classes);
      listClasses(state, chosen, actions);
      coach(state, addClasses);
    });
    whenChanged("marks", [clicks, regions, classes.map(({ name }) => name), selected, labels], showMarks);
    whenChanged("outputs", [outputs, labels, clicks.length], () => listOutputs(() => state, session));
    report("method", problem && sentence(problem));
    const share = work?.share ? ` ${Math.round(100 * work.share)}%` : "";
    const saved = clicks.length > 0 ? `${counted(clicks.length, "click")} in ${file}` : `Clicks go to ${file}`;
    byId("status").textContent = work ? `${work.stage[0].toUpperCase()}${work.stage.slice(1)}…${share}` : saved;
    byId("preview").hidden = !state.isPreview;
    byId("status").classList.toggle("busy", work !== null);
    byId("undo", HTMLButtonElement).disabled = !state.canUndo;
    byId("redo", HTMLButtonElement).disabled = !state.canRedo;
  }

  function showMarks() {
    const current = clickAt(selected);
    const marks = state.clicks.map((click) => [
      ...click.point,
      click.class,
      click === current ? 2 : Number(click.likelier !== null),
    ]);
    if (selected && !current) marks.push([...selected, NO_CLASS, 2]);
    stage.panes = [{ layer: 0, marks: new Float32Array(marks.flat()) }];
    if (stage.scene) stage.scene.version = state.labels;
    stage.redraw();
    listMarks(state, actions);
    if (selected) showPopover(state.classes, current, { give, remove, skip: next, close: () => select() });
    else fill("popover");
  }

  /** @type {(point?: Vector, isAsked?: boolean) => void} */
  function select(point, isAsked = false) {
    selected = point;
    stage.question = isAsked ? point : undefined;
    render();
  }

  /** @type {(point: Vector) => void} */
  function visit(point) {
    if (!stage.isInBox(point)) display.uncut();
    select(point, true);
    stage.flyTo(point, closeUp);
  }

  /** @type {(id: number) => void} */
  function choose(id) {
    chosen = id;
    render();
  }

  /** @type {(id: number) => void} Gives the selected point a class. */
  function give(id) {
    session.edit({ kind: "label", class: id, points: [selected] });
    select();
  }

  function remove() {
    if (clickAt(selected)) session.edit({ kind: "delete", point: selected });
    select();
  }

  async function next() {
    const button = byId("next", HTMLButtonElement);
    if (button.disabled) return;
    skipped = selected && !clickAt(selected) ? skipped + 1 : 0;
    button.disabled = true;
    try {
      await session.settled();
      visit(await json(`next/${skipped}`));
    } catch (error) {
      toast(messageOf(error));
    }
    button.disabled = false;
  }

  /** @type {(names: string[]) => Promise<void>} */
  async function addClasses(names) {
    if (await session.edit({ kind: "addClasses", names }))
      choose(state.classes[state.classes.length - names.length].id);
  }

  /** @type {(x: number, y: number) => boolean} A click on a mark selects it, and any other one closes the popover. */
  function intercept(x, y) {
    const hit = state.clicks.findLast(({ point }) => {
      const [atX, atY, depth] = stage.camera.project(point);
      return depth > 0 && stage.isInBox(point) && Math.hypot(atX - x, atY - y) <= MARK_RADIUS;
    });
    const isUsed = Boolean(hit ?? selected);
    select(hit?.point);
    return isUsed;
  }

  /** @type {Partial<Record<string, () => void>>} */
  const commands = {
    n: next,
    v: () => display.setMode(stage.mode === "Class" ? display.plainMode : "Class"),
    escape: () => select(),
    delete: remove,
    backspace: remove,
    "ctrl+z": () => byId("undo").click(),
    "ctrl+y": () => byId("redo").click(),
    "ctrl+s": () => byId("outputs").querySelector("button")?.click(),
  };
  await session.claim();
  onKey((key, event) => {
    const numbered = /^\d$/.test(key) ? state.classes[(Number(key) + 9) % 10] : undefined;
    if (numbered) (selected ? give : choose)(numbered.id);
    const command = commands[key === "ctrl+z" && event.shiftKey ? "ctrl+y" : key];
    if (command) event.preventDefault();
    command?.();
  });
  byId("next").onclick = next;
  byId("undo").onclick = () => session.edit({ kind: "undo" });
  byId("redo").onclick = () => session.edit({ kind: "redo" });
  byId("new-class").onsubmit = (event) => {
    event.preventDefault();
    const field = byId("class-name", HTMLInputElement);
    if (field.value.trim()) addClasses([field.value]);
    field.value = "";
  };
  display.onHide = render;
  stage.onDraw = () => (selected ? placePopover(stage, selected) : undefined);
  addControls(
    stage,
    addTools(display, session, { chosen: () => state.classes.find(({ id }) => id === chosen), intercept }),
  );
}
