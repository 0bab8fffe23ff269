// WebGL's boilerplate.

/** @typedef {Record<string, number | number[]>} Uniforms */

/** The texture unit of each sampler, in any program. */
export const UNITS = { palette: 0, colours: 1, depths: 2 };

export class Program {
  /** @type {Map<string, WebGLUniformLocation | null>} */
  #locations = new Map();

  /** @param {WebGL2RenderingContext} gl @param {string[]} sources Of the vertex and the fragment shader. */
  constructor(gl, sources) {
    this.gl = gl;
    this.program = gl.createProgram();
    const shaders = [gl.VERTEX_SHADER, gl.FRAGMENT_SHADER].map((kind, index) => {
      const shader = /** @type {WebGLShader} */ (gl.createShader(kind));
      gl.shaderSource(shader, `#version 300 es\nprecision highp float;\n${sources[index]}`);
      gl.compileShader(shader);
      gl.attachShader(this.program, shader);
      return shader;
    });
    gl.linkProgram(this.program);
    if (!gl.getProgramParameter(this.program, gl.LINK_STATUS)) {
      const logs = [...shaders.map((shader) => gl.getShaderInfoLog(shader)), gl.getProgramInfoLog(this.program)];
      throw new Error(`This browser cannot compile the viewer's shaders: ${logs.join(" ")}`);
    }
    this.use({});
    for (const [name, unit] of Object.entries(UNITS)) gl.uniform1i(this.#location(name), unit);
  }

  /** @param {Uniforms} uniforms Floats, vectors of them, or 3 × 3 matrices. */
  use(uniforms) {
    const { gl } = this;

    gl.useProgram(this.program);
    for (const [name, value] of Object.entries(uniforms)) {
      const [location, values] = [this.#location(name), [value].flat()];
      if (values.length === 9) gl.uniformMatrix3fv(location, false, values);
      else [gl.uniform1fv, gl.uniform2fv, gl.uniform3fv, gl.uniform4fv][values.length - 1].call(gl, location, values);
    }
  }

  /** @param {string} name */
  #location(name) {
    if (!this.#locations.has(name)) this.#locations.set(name, this.gl.getUniformLocation(this.program, name));
    return this.#locations.get(name) ?? null;
  }
}

/** @type {(gl: WebGL2RenderingContext, unit: number, format: number, width: number, height: number) => WebGLTexture} */
export function texture(gl, unit, format, width, height) {
  const made = gl.createTexture();
  gl.activeTexture(gl.TEXTURE0 + unit);
  gl.bindTexture(gl.TEXTURE_2D, made);
  gl.texStorage2D(gl.TEXTURE_2D, 1, format, width, height);
  for (const filter of [gl.TEXTURE_MIN_FILTER, gl.TEXTURE_MAG_FILTER])
    gl.texParameteri(gl.TEXTURE_2D, filter, gl.NEAREST);
  return made;
}

/** Colours and depths to draw into, as large as the canvas. */
export class Target {
  /** @type {WebGLTexture[]} */
  #textures = [];
  #size = "";

  /** @param {WebGL2RenderingContext} gl */
  constructor(gl) {
    this.gl = gl;
    this.framebuffer = gl.createFramebuffer();
  }

  /** Clears it, and makes it what is drawn into and what the samplers `colours` and `depths` read. */
  begin() {
    const { gl } = this;
    const { width, height } = gl.canvas;
    gl.bindFramebuffer(gl.FRAMEBUFFER, this.framebuffer);
    if (this.#size !== `${width} ${height}`) {
      this.#size = `${width} ${height}`;
      for (const old of this.#textures) gl.deleteTexture(old);
      this.#textures = [gl.RGBA8, gl.DEPTH_COMPONENT24].map((format) =>
        texture(gl, UNITS.colours, format, width, height),
      );
    }
    this.#textures.forEach((attached, index) => {
      const attachment = [gl.COLOR_ATTACHMENT0, gl.DEPTH_ATTACHMENT][index];
      gl.framebufferTexture2D(gl.FRAMEBUFFER, attachment, gl.TEXTURE_2D, attached, 0);
      gl.activeTexture(gl.TEXTURE0 + [UNITS.colours, UNITS.depths][index]);
      gl.bindTexture(gl.TEXTURE_2D, attached);
    });
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
  }
}
