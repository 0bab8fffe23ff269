// Starts the real binary on a small scene, and drives Chromium against it.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { after } from "node:test";
import { chromium } from "playwright-core";

/** @import { TestContext } from "node:test" */
/** @import { Page } from "playwright-core" */

const BINARY = resolve(process.env.POINTBENCH ?? "../target/debug/pointbench");
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
  args: ["--enable-unsafe-swiftshader"],
});
after(() => browser.close());

/** The corner of the yard, in map coordinates. */
export const CORNER = [870_200, 6_617_100];
/** Its side in metres. */
const SIDE = 40;

/** @type {(x: number, y: number) => boolean} */
export const isRoof = (x, y) => x > 24 && x < 36 && y > 14 && y < 26;

/** @type {(label: (x: number, y: number) => string, steps?: number) => string} Level ground, and a roof 8 m above it. */
export function yard(label, steps = 60) {
  const rows = Array.from({ length: steps * steps }, (_, index) => {
    const [x, y] = [index % steps, Math.floor(index / steps)].map((step) => (SIDE * (step + 0.5)) / steps);
    const position = [CORNER[0] + x, CORNER[1] + y, isRoof(x, y) ? 108 : 100];
    return `${position.map((at) => at.toFixed(3)).join(",")},${label(x, y)}\n`;
  });
  return `x,y,z,label\n${rows.join("")}`;
}

/** A folder with `yard.csv`, which has no labels. */
export class Folder {
  /** @param {TestContext} test */
  constructor(test) {
    this.test = test;
    this.path = mkdtempSync(join(tmpdir(), "pointbench-"));
    test.after(() => rmSync(this.path, { recursive: true }));
    this.write(
      "yard.csv",
      yard(() => ""),
    );
  }

  /** @param {string} name @param {string} content */
  write(name, content) {
    writeFileSync(join(this.path, name), content);
  }

  /** @param {string} name */
  read(name) {
    return readFileSync(join(this.path, name), "utf8");
  }

  /** @param {string} name @returns {string[][]} Without the header. */
  rows(name) {
    const lines = this.read(name).split("\n").slice(1);
    return lines.filter((line) => line).map((line) => line.split(","));
  }

  /** @param {string} command */
  run(command) {
    return execFileSync(BINARY, command.split(" "), {
      cwd: this.path,
      encoding: "utf8",
      stdio: "pipe",
      timeout: 120_000,
    });
  }

  /** @param {string} command */
  async serve(command) {
    const child = spawn(BINARY, [...command.split(" "), "--no-open"], { cwd: this.path });
    this.test.after(() => child.kill());
    const failure = once(child, "close").then(() => [`pointbench has stopped: ${child.stderr.read()}`]);
    const [address] = await Promise.race([once(createInterface(child.stdout), "line"), failure]);
    return { address: String(address), kill: () => child.kill("SIGKILL") };
  }

  /** @param {string} address @param {(page: Page) => Promise<unknown>} [prepare] @returns {Promise<Tab>} */
  async open(address, prepare) {
    const page = await browser.newPage({ viewport: { width: 1000, height: 640 }, reducedMotion: "reduce" });
    /** @type {string[]} */
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (line) => /GL_INVALID|INVALID_|Content Security/.test(line.text()) && faults.push(line.text()));
    page.on("request", (request) => request.url().startsWith(address) || faults.push(request.url()));
    this.test.after(async () => {
      await page.close();
      if (faults.length > 0) throw new Error(faults.join("\n"));
    });
    await prepare?.(page);
    await page.goto(address);
    return new Tab(page);
  }
}

export class Tab {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
  }

  /** Waits until the labels are up to date and drawn. */
  async settled() {
    await this.page.locator("body:has(#cover[hidden]):not(:has(#status.busy)) #canvas[aria-busy=false]").waitFor();
  }

  /** @param {string | RegExp} text Waits for it to show, and for the picture. */
  async sees(text) {
    await this.page.getByText(text).first().waitFor();
    await this.settled();
  }

  /** @param {string} name */
  async press(name) {
    await this.page.getByRole("button", { name }).first().click();
  }

  /** Looks from above, and measures where the yard is on the screen. @returns {Promise<(x: number, y: number) => [number, number]>} */
  async fromAbove() {
    await this.settled();
    await this.press("Top");
    await this.settled();
    const { left, right, top, bottom } = await this.find(([red, , blue]) => blue - red > 40);
    return (x, y) => [left + ((right - left) * x) / SIDE, bottom - ((bottom - top) * y) / SIDE];
  }

  /** @param {[number, number][]} pixels */
  async drag(...pixels) {
    await this.page.mouse.move(...pixels[0]);
    await this.page.mouse.down();
    for (const pixel of pixels.slice(1)) await this.page.mouse.move(...pixel);
    await this.page.mouse.up();
  }

  /** @param {(colour: Uint8Array) => boolean} matches How many pixels of the canvas match, and where they are. */
  async find(matches) {
    await this.settled();
    const { x, y, width, encoded } = await this.page.evaluate(async () => {
      const canvas = /** @type {HTMLCanvasElement} */ (document.querySelector("canvas"));
      // WebGL keeps a picture only until the end of its frame.
      document.getElementById("point-size")?.dispatchEvent(new Event("input"));
      await new Promise(requestAnimationFrame);
      const copy = /** @type {OffscreenCanvasRenderingContext2D} */ (
        new OffscreenCanvas(canvas.width, canvas.height).getContext("2d", { willReadFrequently: true })
      );
      copy.drawImage(canvas, 0, 0);
      const reader = new FileReader();
      reader.readAsDataURL(new Blob([copy.getImageData(0, 0, canvas.width, canvas.height).data]));
      await new Promise((done) => reader.addEventListener("load", done));
      const { x, y } = canvas.getBoundingClientRect();
      return { x, y, width: canvas.width, encoded: String(reader.result).split(",")[1] };
    });
    const pixels = Buffer.from(encoded, "base64");
    const found = { count: 0, left: Infinity, right: 0, top: Infinity, bottom: 0 };
    for (let at = 0; at < pixels.length / 4; at++) {
      if (!matches(pixels.subarray(4 * at, 4 * at + 3))) continue;
      const [column, row] = [x + (at % width), y + Math.floor(at / width)];
      found.count++;
      [found.left, found.right] = [Math.min(found.left, column), Math.max(found.right, column)];
      [found.top, found.bottom] = [Math.min(found.top, row), Math.max(found.bottom, row)];
    }
    return found;
  }
}
