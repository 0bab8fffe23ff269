import assert from "node:assert/strict";
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { CORNER, Folder, isRoof } from "./harness.js";

const ANNOTATE = "annotate yard.csv --labels clicks.csv -o out.csv";
const CLICKS = "x,y,z,label\n870205,6617105,100,ground\n870215,6617135,100,ground\n870230,6617120,108,tree\n";
/** @type {(colour: Uint8Array) => boolean} */
const isGreen = ([red, green, blue]) => green > 1.7 * red && green > 1.7 * blue;
/** @type {(row: string[]) => [number, number]} */
const inYard = ([x, y]) => [Number(x) - CORNER[0], Number(y) - CORNER[1]];

/** @type {(folder: Folder, command?: string) => Promise<{ tab: import("./harness.js").Tab, at: (x: number, y: number) => [number, number], address: string, kill: () => void }>} */
async function start(folder, command = ANNOTATE) {
  const server = await folder.serve(command);
  const tab = await folder.open(server.address);
  await tab.settled();
  await tab.press("Height");
  const at = await tab.fromAbove();
  await tab.page.keyboard.press("v");
  return { tab, at, ...server };
}

test("a new user labels a scan, and `label` gives the same file", async (t) => {
  const folder = new Folder(t);
  const { tab, at } = await start(folder);
  const { page } = tab;
  await tab.sees("First name your classes");
  const hostile = '<img src=x onerror="alert(1)">';
  for (const name of ["Tree", hostile, "ground"]) {
    await page.getByPlaceholder("New class").fill(name);
    await page.keyboard.press("Enter");
    await page.locator("li.chosen", { hasText: name.toLowerCase() }).waitFor();
  }
  await page.mouse.click(...at(5, 5));
  await tab.sees("1 click in clicks.csv");
  const [x, y] = inYard(folder.rows("clicks.csv")[0]);
  assert.ok(Math.hypot(x - 5, y - 5) < 1, `${x} ${y}`);
  assert.ok(
    folder.read("yard.csv").includes(
      `\n${folder
        .rows("clicks.csv")[0]
        .slice(0, 2)
        .map((at) => Number(at).toFixed(3))},`,
    ),
  );

  await page.keyboard.press("b");
  await tab.drag(at(5, 15), at(15, 15));
  await page.keyboard.press("1");
  await tab.drag(at(29, 20), at(33, 20));
  await page.locator("li.chosen", { hasText: /\d · [1-9]/ }).waitFor();
  const roof = await tab.find(isGreen);
  assert.ok(roof.count > 1000 && roof.left > at(20, 0)[0], JSON.stringify(roof));
  assert.equal(await page.locator("img").count(), 0);

  await tab.press("Save out.csv");
  await tab.sees("✓ Saved");
  folder.run("label yard.csv --labels clicks.csv -o again.csv");
  assert.equal(folder.read("out.csv"), folder.read("again.csv"));
  assert.ok(folder.rows("out.csv").every((row) => row[3] === (isRoof(...inYard(row)) ? "tree" : "ground")));

  await tab.press("Hide tree");
  assert.ok((await tab.find(isGreen)).count < 300);
  await tab.press("Show all");
  assert.equal((await tab.find(isGreen)).count, roof.count);
  await page.getByLabel("Height to").fill("500");
  assert.equal((await tab.find(isGreen)).count, 0);
});

test("clicks are changed, undone and suggested, and a killed process loses none", async (t) => {
  const folder = new Folder(t);
  folder.write("clicks.csv", CLICKS);
  folder.run("suggest yard.csv --labels clicks.csv -n 1 -o next.csv");
  const { tab, at, kill } = await start(folder);
  const { page } = tab;
  const labels = () =>
    folder
      .rows("clicks.csv")
      .map((row) => row[3])
      .join(" ");

  await page.mouse.click(...at(5, 5));
  await tab.sees("The class of this click");
  await page.keyboard.press("2");
  await page.locator("li", { hasText: /tree\s*2 ·/ }).waitFor();
  assert.equal(labels(), "tree ground tree");
  await page.mouse.click(...at(5, 5));
  await tab.press("Delete the click");
  await tab.sees("2 clicks in");
  await page.keyboard.press("Control+z");
  await tab.sees("3 clicks in");
  await page.keyboard.press("Control+Shift+z");
  await tab.sees("2 clicks in");
  assert.equal(labels(), "ground tree");
  await tab.press("Undo");
  await tab.press("Undo");
  await page.locator("#undo:disabled").waitFor();
  assert.equal(folder.read("clicks.csv"), CLICKS);

  await tab.press("Next");
  await tab.sees("What is this point?");
  await page.keyboard.press("1");
  await tab.sees("4 clicks in");
  assert.deepEqual(folder.rows("clicks.csv")[3].slice(0, 3), folder.rows("next.csv")[0].slice(1));

  kill();
  await tab.page.getByText("The connection to pointbench is lost").waitFor();
  await (await folder.open((await folder.serve(ANNOTATE)).address)).sees("4 clicks in");
});

test("a lasso fixes its region, and nothing else", async (t) => {
  const folder = new Folder(t);
  folder.write("clicks.csv", CLICKS);
  folder.run("label yard.csv --labels clicks.csv -o before.csv");
  const { tab, at } = await start(folder);
  await tab.page.getByPlaceholder("New class").fill("bay");
  await tab.page.keyboard.press("Enter");
  await tab.page.locator("li.chosen", { hasText: "bay" }).waitFor();
  await tab.press("Hide tree");
  await tab.press("Lasso");
  await tab.drag(at(2, 2), at(30, 2), at(30, 22), at(2, 22));
  await tab.sees("region 1");
  await tab.press("Save out.csv");
  await tab.sees("✓ Saved");

  const before = folder.rows("before.csv");
  folder.rows("out.csv").forEach((row, index) => {
    const [x, y] = inYard(row);
    const depth = isRoof(x, y) ? -1 : Math.min(x - 2, 30 - x, y - 2, 22 - y);
    if (depth > 0.7) assert.equal(row[3], "bay");
    if (depth < -0.7) assert.deepEqual(row, before[index]);
  });
  folder.run("label yard.csv --labels clicks.csv -o again.csv");
  assert.equal(folder.read("out.csv"), folder.read("again.csv"));
  await tab.press("Release region 1");
  await tab.page.getByText("region 1").waitFor({ state: "hidden" });
  assert.equal(folder.rows("clicks.csv").length, 3);
});

test("a lost connection, a failed save and a second tab lose nothing", async (t) => {
  const folder = new Folder(t);
  folder.write("clicks.csv", CLICKS);
  const { tab, at, address } = await start(folder);
  const { page } = tab;

  await page.context().setOffline(true);
  await page.mouse.click(...at(15, 5));
  await page.mouse.click(...at(20, 5));
  await page.getByText("Not yet in clicks.csv: 2 changes").waitFor();
  await page.context().setOffline(false);
  await tab.sees("5 clicks in");
  await page.locator("#banner").waitFor({ state: "hidden" });

  const [clicks, out] = ["clicks.csv", "out.csv"].map((name) => join(folder.path, name));
  rmSync(clicks);
  for (const path of [clicks, out]) mkdirSync(path);
  await page.mouse.click(...at(25, 5));
  await page.getByText(/Cannot read clicks.csv.*Not yet in clicks.csv: 1 change/).waitFor();
  rmSync(clicks, { recursive: true });
  await tab.sees("6 clicks in");
  assert.equal(folder.rows("clicks.csv").length, 6);
  await tab.press("Save out.csv");
  await tab.sees("out.csv was not saved");
  rmSync(out, { recursive: true });
  await tab.press("Save out.csv");
  await tab.sees("✓ Saved");

  const second = await folder.open(address);
  await second.sees("6 clicks in");
  await page.getByText("now open in another tab").waitFor();
  await tab.press("Go on here");
  await tab.settled();
  await second.page.getByText("now open in another tab").waitFor();
});

test("a browser without WebGL 2 is told so", async (t) => {
  const folder = new Folder(t);
  const { address } = await folder.serve(ANNOTATE);
  const { page } = await folder.open(address, (page) =>
    page.addInitScript("HTMLCanvasElement.prototype.getContext = () => null"),
  );
  await page.getByText("This browser has no WebGL 2").waitFor();
});
