// The link to `annotate`: edits go out in order until they are saved, and each new state comes back.

import { Failure, json, messageOf, pause } from "./api.js";
import { counted, cover, element, report, toast } from "./dom.js";

/** @import { Vector } from "./camera.js" */
/** @import { Class } from "./display.js" */
/**
 * @typedef {object} State
 * @property {number} version Grows with each change of the state.
 * @property {number} labels Grows with each change of the labels.
 * @property {boolean} isPreview Whether the labels are those of a sample of a large scan.
 * @property {string} tab The one that was opened last.
 * @property {(Class & { clicks: number, points: number })[]} classes
 * @property {{ point: Vector, class: number, likelier: number | null }[]} clicks
 * @property {{ key: string, class: number, centre: Vector }[]} regions
 * @property {{ name: string, isModel: boolean, isSaved: boolean }[]} outputs
 * @property {{ stage: string, share: number } | null} work What the method is doing.
 * @property {string | null} problem Why the method has failed.
 * @property {boolean} canUndo
 * @property {boolean} canRedo
 */

export class Session {
  #tab = crypto.getRandomValues(new Uint32Array(2)).join("-");
  /** @type {{ edit: object, done: (isAccepted: boolean) => void }[]} */
  #queue = [];
  #latest = Promise.resolve(true);
  #sent = 0;
  #version = -1;

  /** @param {string} file The name of the clicks file. @param {(state: State) => void} onState */
  constructor(file, onState) {
    this.file = file;
    this.onState = onState;
    addEventListener("beforeunload", (event) => (this.#queue.length > 0 ? event.preventDefault() : undefined));
  }

  /** Makes this the tab that is used, and follows the state until another one is. */
  async claim() {
    this.#take(await json("claim", this.#tab));
    cover();
    this.#follow();
  }

  /** @param {object} edit @returns {Promise<boolean>} Whether it was accepted. */
  edit(edit) {
    this.#latest = new Promise((done) => {
      if (this.#queue.push({ edit, done }) === 1) this.#send();
    });
    return this.#latest;
  }

  /** Waits for the edits so far. */
  async settled() {
    await this.#latest;
  }

  async #send() {
    while (this.#queue.length > 0) {
      const [{ edit, done }] = this.#queue;
      try {
        // The number lets the server skip an edit that it has already made, if only its answer was lost.
        this.#take(await json("edit", { tab: this.#tab, number: this.#sent + 1, edit }));
        done(true);
      } catch (error) {
        if (!(error instanceof Failure) || error.status !== 400) {
          const cause = error instanceof Failure && error.status === 0 ? "" : `${messageOf(error)} `;
          const waiting = counted(this.#queue.length, "change");
          report("edits", `${cause}Not yet in ${this.file}: ${waiting}. Keep this tab open, and it will go on trying.`);
          await pause();
          continue;
        }
        toast(error.message);
        done(false);
      }
      this.#sent++;
      this.#queue.shift();
      report("edits");
    }
  }

  async #follow() {
    for (let tab = this.#tab; tab === this.#tab; ) {
      try {
        /** @type {State} */
        const state = await json(`state/${this.#version}`);
        report("connection");
        report("saved");
        this.#take(state);
        tab = state.tab;
      } catch (error) {
        report("connection", messageOf(error));
        report("saved", `Every click that you can see is in ${this.file}.`);
        // Any state will now do to show that the connection is back.
        this.#version = 0;
        await pause();
      }
    }
    const resume = () => this.claim().catch((error) => cover(messageOf(error)));
    cover(
      element("h2", {}, "This scan is now open in another tab"),
      element("p", {}, `Nothing is lost: the clicks from both tabs are in ${this.file}.`),
      element(
        "div",
        { className: "choices" },
        element("button", { className: "primary", onclick: resume }, "Go on here"),
      ),
    );
  }

  /** @param {State} state */
  #take(state) {
    if (state.version < this.#version) return;
    this.#version = state.version;
    this.onState(state);
  }
}
