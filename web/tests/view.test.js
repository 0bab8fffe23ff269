import assert from "node:assert/strict";
import { test } from "node:test";
import { Folder, isRoof, yard } from "./harness.js";

/** @type {(colour: Uint8Array) => boolean} */
const isRed = ([red, green, blue]) => red > 90 && red > 6 * green && red > 6 * blue;
/** @type {(x: number, y: number) => string} */
const truth = (x, y) => (isRoof(x, y) ? "tree" : "ground");

test("two files show their errors, and a cell of the matrix selects its points", async (t) => {
  const folder = new Folder(t);
  folder.write("truth.csv", yard(truth, 200));
  folder.write(
    "mine.csv",
    yard((x, y) => (x < 10 ? "tree" : truth(x, y)), 200),
  );
  const meanF = Number(folder.run("score mine.csv truth.csv").match(/mean_f (.*)/)?.[1]);
  const { address } = await folder.serve("view mine.csv truth.csv");
  /** @type {Set<string>} */
  const nodes = new Set();
  const tab = await folder.open(address, async (page) =>
    page.on("request", (request) => request.url().includes("/points/") && nodes.add(request.url())),
  );
  await tab.sees(`mean F ${meanF.toFixed(1)}`);
  assert.equal(nodes.size, 3, "the root is refined by its two children");

  const errors = await tab.find(isRed);
  assert.ok(errors.count > 1000 && errors.left > 500, JSON.stringify(errors));
  await tab.page.getByTitle("3,600 points of “tree” got “tree”").click();
  assert.equal((await tab.find(isRed)).count, 0);
  await tab.page.getByTitle("10,000 points of “ground” got “tree”").click();
  assert.ok((await tab.find(isRed)).count >= errors.count);

  await tab.page.mouse.move(400, 300);
  await tab.page.mouse.wheel(0, 300);
  await tab.page.waitForTimeout(100);
  assert.ok((await tab.find(isRed)).count < 0.8 * errors.count, "both panes have one camera");
});

test("stored runs show side by side, round by round", async (t) => {
  const folder = new Folder(t);
  folder.write("truth.csv", yard(truth, 30));
  folder.write("yard.toml", '[yard]\nradius = 3.0\nsource.cloud.file = "truth.csv"\n');
  folder.run(
    "run --catalogue yard.toml --dataset yard --set epoch=64 --set fallback=1 --set cutoff=0.5 --set averaging=1 --set threshold=0.6 --method forest --method pseudo-dist --seeds 1 --set labels=3 --out results",
  );
  const tab = await folder.open((await folder.serve("view results --catalogue yard.toml")).address);
  await tab.sees("Truth");
  await tab.page.getByRole("checkbox", { name: "forest" }).check();
  await tab.page.getByRole("checkbox", { name: "pseudo-dist" }).check();
  assert.equal(await tab.page.locator("#captions > div").count(), 3);

  await tab.press("Class");
  const isColoured = (/** @type {Uint8Array} */ [red, green, blue]) => Math.max(red, green) > blue + 20;
  const atTheEnd = await tab.find(isColoured);
  await tab.page.getByRole("slider", { name: "Round" }).fill("0");
  await tab.sees(/round 1 · \d+% labelled/);
  assert.ok((await tab.find(isColoured)).count < 0.9 * atTheEnd.count);
});
