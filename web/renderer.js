// Draws the nodes of a scene into panes, and finds the point under the pointer.

import { Program, Target, texture, UNITS } from "./gl.js";
import { NO_CLASS } from "./scene.js";
import { LIGHTING, MARKS, POINTS } from "./shaders.js";

/** @import { Vector } from "./camera.js" */
/** @import { Uniforms } from "./gl.js" */
/** @import { Node } from "./scene.js" */
/**
 * `area` is in pixels of the canvas, from its bottom left. `layers` are those of the shader's `own`, `truth` and
 * `compared`, and a mark is a position, a class and a kind.
 * @typedef {{ area: number[], layers: (number | undefined)[], marks: Float32Array, uniforms: Uniforms }} Picture
 */

/** More than any node has. */
const IDS_PER_NODE = 1 << 16;

export class Renderer {
  /** @param {WebGL2RenderingContext} gl */
  constructor(gl) {
    this.gl = gl;
    this.points = new Program(gl, POINTS);
    this.lighting = new Program(gl, LIGHTING);
    this.marks = new Program(gl, MARKS);
    this.colours = new Target(gl);
    this.ids = new Target(gl);
    this.markBuffer = gl.createBuffer();
    texture(gl, UNITS.palette, gl.RGBA8, 256, 1);
    gl.disable(gl.DITHER);
    gl.blendFunc(gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA);
  }

  /** @param {{ id: number, colour: number[] }[]} classes @param {Set<number>} hidden */
  setPalette(classes, hidden) {
    const { gl } = this;
    const palette = new Uint8Array(4 * 256).fill(255);
    for (const { id, colour } of classes) palette.set([...colour, hidden.has(id) ? 0 : 255], 4 * id);
    gl.activeTexture(gl.TEXTURE0 + UNITS.palette);
    gl.texSubImage2D(gl.TEXTURE_2D, 0, 0, 0, 256, 1, gl.RGBA, gl.UNSIGNED_BYTE, palette);
  }

  /** @param {Node[]} nodes @param {Picture[]} pictures */
  draw(nodes, pictures) {
    const { gl } = this;
    this.colours.begin();
    for (const picture of pictures) this.#drawPoints(nodes, picture, false);

    gl.bindFramebuffer(gl.FRAMEBUFFER, null);
    gl.viewport(0, 0, gl.canvas.width, gl.canvas.height);
    this.lighting.use(pictures[0].uniforms);
    gl.drawArrays(gl.TRIANGLES, 0, 3);

    gl.enable(gl.BLEND);
    for (const { area, marks, uniforms } of pictures) {
      gl.viewport(area[0], area[1], area[2], area[3]);
      this.marks.use({ ...uniforms, pane: area });
      gl.bindBuffer(gl.ARRAY_BUFFER, this.markBuffer);
      gl.bufferData(gl.ARRAY_BUFFER, marks, gl.STREAM_DRAW);
      this.#attribute(0, 3, gl.FLOAT, 0, 20);
      this.#attribute(1, 2, gl.FLOAT, 12, 20);
      gl.drawArrays(gl.POINTS, 0, marks.length / 5);
    }
    gl.disable(gl.BLEND);
    this.#detach();
  }

  /**
   * Draws each point's id instead of its colour.
   * @param {Node[]} nodes @param {Picture[]} pictures
   * @returns {(x: number, y: number, reach: number) => Vector | undefined} Finds the point nearest to a pixel.
   */
  picker(nodes, pictures) {
    const { gl } = this;
    this.ids.begin();
    for (const picture of pictures) this.#drawPoints(nodes, picture, true);
    return (x, y, reach) => {
      const side = 2 * reach + 1;
      const ids = new Uint32Array(side * side);
      gl.bindFramebuffer(gl.FRAMEBUFFER, this.ids.framebuffer);
      gl.readPixels(x - reach, y - reach, side, side, gl.RGBA, gl.UNSIGNED_BYTE, new Uint8Array(ids.buffer));
      let [best, least] = [0, reach];
      ids.forEach((id, at) => {
        const distance = Math.hypot((at % side) - reach, Math.floor(at / side) - reach);
        if (id > 0 && distance <= least) [best, least] = [id, distance];
      });
      const [positions, at] = [nodes[Math.floor(best / IDS_PER_NODE) - 1]?.positions, 3 * (best % IDS_PER_NODE)];
      return positions && [positions[at], positions[at + 1], positions[at + 2]];
    };
  }

  /** @param {Node[]} nodes @param {Picture} picture @param {boolean} wantsIds */
  #drawPoints(nodes, { area, layers, uniforms }, wantsIds) {
    const { gl } = this;
    gl.viewport(area[0], area[1], area[2], area[3]);
    gl.scissor(area[0], area[1], area[2], area[3]);
    gl.enable(gl.SCISSOR_TEST);
    gl.enable(gl.DEPTH_TEST);
    this.points.use({ ...uniforms, node: 0 });
    nodes.forEach(({ buffer, count, labels }, index) => {
      if (wantsIds) this.points.use({ node: (index + 1) * IDS_PER_NODE });
      gl.bindBuffer(gl.ARRAY_BUFFER, buffer);
      this.#attribute(0, 3, gl.FLOAT, 0);
      this.#attribute(1, 4, gl.UNSIGNED_BYTE, 12 * count, 0, true);
      this.#attribute(2, 1, gl.UNSIGNED_BYTE, 16 * count);
      layers.forEach((layer, slot) => {
        const found = labels.get(layer ?? -1);
        gl.bindBuffer(gl.ARRAY_BUFFER, found?.buffer ?? null);
        if (found) this.#attribute(3 + slot, 2, gl.UNSIGNED_BYTE, 0);
        else gl.vertexAttrib2f(3 + slot, NO_CLASS, 0);
      });
      gl.drawArrays(gl.POINTS, 0, count);
    });
    gl.disable(gl.DEPTH_TEST);
    gl.disable(gl.SCISSOR_TEST);
    this.#detach();
  }

  /** @param {number} location @param {number} size @param {number} type @param {number} offset */
  #attribute(location, size, type, offset, stride = 0, isNormalised = false) {
    this.gl.enableVertexAttribArray(location);
    this.gl.vertexAttribPointer(location, size, type, isNormalised, stride, offset);
  }

  #detach() {
    for (let location = 0; location < 6; location++) this.gl.disableVertexAttribArray(location);
  }
}
