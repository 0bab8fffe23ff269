// The mouse and the keys that move the camera, as in CloudCompare and Potree.

import { byId, onKey } from "./dom.js";

/** @import { Vector } from "./camera.js" */
/** @import { Stage } from "./stage.js" */
/** @typedef {{ move: (x: number, y: number) => void, end: () => void, cancel?: () => void }} Drag */
/**
 * What the left button does. If `begin` gives a drag, that takes the place of orbiting.
 * @typedef {{ click: (x: number, y: number) => void, begin: (x: number, y: number) => Drag | undefined }} Tool
 */

/** In pixels. A pointer that moves less has clicked. */
const SLACK = 4;
/** The camera turns about the nearest point within this many pixels. */
const REACH = 30;

/** @type {(stage: Stage, tool?: Tool) => void} */
export function addControls(stage, tool) {
  const { canvas, camera } = stage;
  /** @type {(x: number, y: number) => Vector} */
  const anchorAt = (x, y) => stage.pick(x, y, REACH) ?? camera.unproject(x % camera.width, y % camera.height);

  /** @type {(event: PointerEvent) => Drag} */
  function navigate({ offsetX, offsetY, button, shiftKey }) {
    let [lastX, lastY] = [offsetX, offsetY];
    /** @type {Vector | undefined} */
    let anchor;
    const pans = button === 2 || shiftKey;
    const release = () => {
      stage.isHeld = false;
      stage.redraw();
    };
    return {
      move(x, y) {
        if (!anchor && Math.hypot(x - lastX, y - lastY) < SLACK) return;
        anchor ??= stage.pick(lastX, lastY, REACH) ?? camera.target;
        if (pans) camera.pan(x - lastX, y - lastY, anchor);
        else camera.orbit(x - lastX, y - lastY, anchor);
        [lastX, lastY] = [x, y];
        stage.isHeld = true;
        stage.moved();
      },
      end: () => (anchor ? release() : button === 0 && !pans && tool?.click(offsetX, offsetY)),
      cancel: release,
    };
  }

  /** @type {Drag | undefined} */
  let drag;
  /** @type {{ x: number, y: number, time: number, anchor: Vector } | undefined} Picking for each notch would be slow. */
  let wheel;
  const cancel = () => {
    drag?.cancel?.();
    drag = undefined;
  };
  canvas.onpointerdown = (event) => {
    cancel();
    wheel = undefined;
    if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
    canvas.setPointerCapture(event.pointerId);
    const isPlain = event.button === 0 && !event.shiftKey && !event.altKey;
    drag = (isPlain ? tool?.begin(event.offsetX, event.offsetY) : undefined) ?? navigate(event);
  };
  canvas.onpointermove = (event) => drag?.move(event.offsetX, event.offsetY);
  canvas.onpointerup = () => {
    drag?.end();
    drag = undefined;
  };
  canvas.onpointercancel = cancel;
  canvas.oncontextmenu = (event) => event.preventDefault();
  canvas.ondblclick = (event) => {
    const point = tool ? undefined : stage.pick(event.offsetX, event.offsetY, REACH);
    if (point) stage.flyTo(point, camera.toView(point)[2] / 2.5);
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    if (drag) return;
    const { offsetX: x, offsetY: y, timeStamp: time } = event;
    const goesOn = wheel && Math.hypot(x - wheel.x, y - wheel.y) < SLACK && time - wheel.time < 400;
    wheel = wheel && goesOn ? { ...wheel, time } : { x, y, time, anchor: anchorAt(x, y) };
    // A pinch on a touchpad comes as small turns with Ctrl.
    const pixels = event.deltaY * (event.deltaMode ? 33 : 1) * (event.ctrlKey ? 5 : 1);
    camera.zoom(Math.exp(Math.max(-300, Math.min(300, pixels)) / 600), wheel.anchor);
    stage.moved();
  };

  const fromAbove = () => {
    Object.assign(camera, { yaw: Math.PI / 2, pitch: Math.PI / 2 });
    stage.fit();
  };
  byId("top").onclick = fromAbove;
  byId("fit").onclick = () => stage.fit();
  onKey((key) => {
    if (key === "t") fromAbove();
    if (key === "f") stage.fit();
    if (key === "escape") cancel();
  });
}
