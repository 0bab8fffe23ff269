// The three programs: points, eye-dome lighting, and the marks of labelled points.

/** The ways to colour points, in the order of their numbers in the shader. */
export const MODES = ["Class", "Errors", "Confidence", "RGB", "Intensity", "Height"];

/** The colours from low to high, for the modes that show a number. */
export const RAMPS = {
  Confidence: [
    [202, 32, 44],
    [240, 130, 50],
    [248, 214, 110],
    [176, 208, 214],
    [92, 146, 198],
  ],
  Intensity: [
    [40, 42, 48],
    [92, 94, 99],
    [144, 145, 149],
    [196, 197, 199],
    [248, 248, 248],
  ],
  Height: [
    [84, 110, 176],
    [72, 160, 178],
    [112, 196, 150],
    [196, 218, 112],
    [250, 226, 120],
  ],
};

/** @type {(name: string, colours: number[][]) => string} */
const ramp = (name, colours) => `
vec3 ${name}(float share) {
  const vec3 stops[5] = vec3[](${colours.map((colour) => `vec3(${colour.join(",")}) / 255.0`).join(",")});
  float at = 3.999 * clamp(share, 0.0, 1.0);
  return mix(stops[int(at)], stops[int(at) + 1], fract(at));
}`;

// The depth buffer holds the logarithm of the depth. That needs no near or far plane, and the lighting uses it as it is.
const CAMERA = `
uniform vec3 eye, eyeRest, low, high;
uniform mat3 axes;
uniform vec2 scale;
uniform float pixel;
uniform sampler2D palette;
const vec4 NOWHERE = vec4(2, 2, 2, 1);
vec3 toView(vec3 position) { return ((position - eye) - eyeRest) * axes; }
float toDepth(float forward) { return (log2(forward) + 10.0) / 32.0; }
bool isCut(vec3 position) { return any(lessThan(position, low)) || any(greaterThan(position, high)); }
vec4 classColour(float label) { return texelFetch(palette, ivec2(label, 0), 0); }`;

const PAINT = `
flat in vec4 paint;
flat in float diameter;
out vec4 result;`;

export const POINTS = [
  `${CAMERA}
layout(location = 0) in vec3 position;
layout(location = 1) in vec4 colour;
layout(location = 2) in float spacing;
// A class, and its confidence or its round. The third is of the layer whose confusion matrix is shown.
layout(location = 3) in vec2 own;
layout(location = 4) in vec2 truth;
layout(location = 5) in vec2 compared;
uniform float mode, plainMode, focal, size, lastStep, node, texturing;
uniform vec2 heights, cell;
uniform vec4 question;
flat out vec4 paint;
flat out float diameter;
const vec3 GREY = vec3(0.8, 0.81, 0.83);
${Object.entries(RAMPS)
  .map(([name, colours]) => ramp(`by${name}`, colours))
  .join("")}

void main() {
  vec3 view = toView(position);
  // What hides the point that the user is asked about is left out.
  vec3 asked = toView(question.xyz);
  bool isInTheWay = question.w > 0.0 && view.z < 0.88 * asked.z && distance(view.xy / view.z, asked.xy / asked.z) < 0.1;
  gl_Position = NOWHERE;
  gl_PointSize = 1.0;
  if (view.z < 0.001 || isCut(position) || isInTheWay || classColour(truth.x).a == 0.0) return;

  bool hasClass = own.x < 255.0 && own.y <= lastStep;
  float shown = hasClass || mode > 2.0 ? mode : plainMode;
  vec3 rgb = GREY;
  bool isSelected = cell == vec2(truth.x, compared.x);
  if (shown == 0.0) rgb = classColour(own.x).rgb * mix(1.0, 0.68 + 0.55 * dot(colour.rgb, vec3(0.3, 0.5, 0.2)), texturing);
  if (shown == 1.0) rgb = mix(classColour(own.x).rgb, vec3(0.9), isSelected ? 0.0 : 0.62);
  if (shown == 2.0) rgb = byConfidence(own.y / 255.0);
  if (shown == 3.0) rgb = colour.rgb;
  if (shown == 4.0) rgb = byIntensity(colour.a);
  if (shown == 5.0) rgb = byHeight((position.z - heights.x) / heights.y);
  if (mode == 1.0 && own.y <= lastStep && truth.x < 255.0 && own.x != truth.x) rgb = vec3(0.95, 0.05, 0.08);
  if (cell.x >= 0.0 && !isSelected) rgb = GREY;

  int id = int(node) + gl_VertexID;
  paint = node > 0.0 ? vec4(ivec4(id, id >> 8, id >> 16, id >> 24) & 255) / 255.0 : vec4(rgb, 1);
  // Points that are near each other close their gaps. Sparse ones would become blobs, so they grow more slowly.
  float gap = 1.4 * exp2((spacing - 128.0) / 8.0) * focal / view.z;
  diameter = (isSelected ? 1.5 : 1.0) * size * clamp(min(gap, 2.0 * sqrt(gap)), 1.6, 11.0) * pixel;
  gl_PointSize = max(diameter, 1.0);
  // Selected points show through the others.
  gl_Position = vec4(scale * view.xy / view.z, 2.0 * toDepth(isSelected ? 0.1 * view.z : view.z) - 1.0, 1);
}`,
  `${PAINT}
void main() {
  if (diameter > 3.0 && length(gl_PointCoord - 0.5) > 0.5) discard;
  result = paint;
}`,
];

// Eye-dome lighting (Boucheny 2009): a pixel is darker the further it lies behind its neighbours.
export const LIGHTING = [
  `void main() { gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1); }`,
  `uniform highp sampler2D colours, depths;
uniform float pixel;
out vec4 result;
void main() {
  ivec2 here = ivec2(gl_FragCoord.xy), size = textureSize(depths, 0);
  float depth = texelFetch(depths, here, 0).r, behind = 0.0;
  int reach = int(pixel + 0.5);
  for (int side = 0; side < 4; side++) {
    ivec2 offset = (side < 2 ? ivec2(reach, 0) : ivec2(0, reach)) * (side % 2 * 2 - 1);
    float other = texelFetch(depths, clamp(here + offset, ivec2(0), size - 1), 0).r;
    behind += clamp(32.0 * (depth - other), 0.0, depth == 1.0 ? 0.002 : 0.012);
  }
  vec3 sky = mix(vec3(0.86, 0.885, 0.92), vec3(0.96, 0.97, 0.985), gl_FragCoord.y / float(size.y));
  vec3 colour = depth == 1.0 ? sky : 1.08 * texelFetch(colours, here, 0).rgb;
  result = vec4(colour * mix(0.42, 1.0, exp(-75.0 * behind)), 1);
}`,
];

export const MARKS = [
  `${CAMERA}
layout(location = 0) in vec3 position;
// A class, and 1 if it is suspect or 2 if it is chosen.
layout(location = 1) in vec2 mark;
uniform highp sampler2D depths;
uniform vec4 pane;
uniform float markSize;
flat out vec4 paint;
flat out float diameter;
flat out vec4 halo;
void main() {
  vec3 view = toView(position);
  vec2 at = scale * view.xy / view.z;
  bool isOut = view.z < 0.001 || abs(at.x) >= 1.0 || abs(at.y) >= 1.0 || (isCut(position) && mark.y < 2.0);
  gl_Position = isOut ? NOWHERE : vec4(at, 0, 1);
  float front = isOut ? 0.0 : texelFetch(depths, ivec2(pane.xy + pane.zw * (at + 1.0) / 2.0), 0).r;
  bool isCovered = mark.y == 0.0 && toDepth(0.95 * view.z) > front;
  paint = vec4(classColour(mark.x).rgb, isCovered ? 0.35 : 1.0);
  halo = mark.y == 0.0 ? vec4(0) : mark.y == 1.0 ? vec4(1, 0.55, 0, 1) : vec4(0.12, 0.38, 0.82, 1);
  diameter = 30.0;
  gl_PointSize = diameter * markSize * pixel;
}`,
  `${PAINT}
flat in vec4 halo;
void main() {
  float radius = diameter * length(gl_PointCoord - 0.5);
  vec3 disc = mix(paint.rgb, vec3(1), smoothstep(3.0, 3.8, radius));
  disc = mix(disc, vec3(0.1), smoothstep(4.8, 5.6, radius));
  vec3 ring = mix(halo.rgb, vec3(1), smoothstep(1.2, 2.0, abs(radius - 11.5)));
  result = radius < 7.5
    ? vec4(disc, paint.a * (1.0 - smoothstep(5.8, 6.6, radius)))
    : vec4(ring, halo.a * (1.0 - smoothstep(2.4, 3.2, abs(radius - 11.5))));
}`,
];
