// Follows the server's builds, and draws the last good one. All that comes from the shader is set as text.

import { Controls } from "./controls.js";
import { Screen } from "./screen.js";
import { Shader } from "./shader.js";

/** @param {string} id */
const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const canvas = /** @type {HTMLCanvasElement} */ (element("picture"));
const controls = new Controls(element("controls"), element("reset"), () => {
  isStale = true;
});
const clock = { time: NaN, delta: 0, frame: 0 };
const mouse = { mouse_x: 0, mouse_y: 0, pressed: 0 };
let isPaused = false;
/** Whether a paused picture must be drawn again. */
let isStale = true;
/** @type {{ shader: Shader, screen: Screen } | undefined} */
let current;

/** @param {string | null} text */
function showMessage(text) {
  element("message").textContent = text;
  element("message").hidden = !text;
}

/** @returns {Promise<GPUDevice | undefined>} */
async function openDevice() {
  const adapter = await navigator.gpu?.requestAdapter();
  if (!adapter) return undefined;
  /** @type {Record<string, number>} */
  const requiredLimits = {};
  for (const name in adapter.limits) requiredLimits[name] = adapter.limits[name];
  const wanted = [
    "float32-filterable",
    "shader-f16",
    "subgroups",
    "primitive-index",
    "texture-formats-tier1",
    "texture-formats-tier2",
  ];
  return adapter.requestDevice({ requiredLimits, requiredFeatures: wanted.filter((it) => adapter.features.has(it)) });
}

/** @param {Shader} shader @returns {[number, number]} */
function sizeFor(shader) {
  const { clientWidth, clientHeight } = element("stage");
  const fit = (/** @type {number} */ length) => Math.max(1, Math.round(length * devicePixelRatio));
  return shader.description.size?.slice(0, 2) ?? [fit(clientWidth), fit(clientHeight)];
}

/** @param {GPUDevice} device @param {{ shader: Shader, screen: Screen }} build */
function draw(device, { shader, screen }) {
  const [width, height] = sizeFor(shader);
  const supplied = { ...clock, ...mouse, width, height, aspect: width / height, zero: 0, one: 1 };
  const encoder = device.createCommandEncoder();
  const picture = shader.run(encoder, [width, height], (control) => controls.values(control, supplied));
  screen.show(encoder, picture);
  device.queue.submit([encoder.finish()]);
  element("clock").textContent = `${clock.time.toFixed(2)} s, frame ${clock.frame}, ${width}×${height}`;
  isStale = false;
}

/** @param {GPUDevice} device */
async function animate(device) {
  for (let last = performance.now(); ;) {
    await new Promise(requestAnimationFrame);
    const now = performance.now();
    if (current && !isPaused) {
      // A hidden page gets no frames, and its time stands still.
      clock.delta = Math.min(now - last, 1000) / 1000;
      clock.time += clock.delta;
      clock.frame += 1;
    }
    last = now;
    if (current && (!isPaused || isStale)) {
      draw(device, current);
      await device.queue.onSubmittedWorkDone();
    }
  }
}

/** Draws a new build, and makes it the current one unless the browser refuses it.
 * @param {GPUDevice} device @param {import("./shader.js").Description} description */
async function load(device, description) {
  const shader = await Shader.create(device, description);
  const build = { shader, screen: Screen.create(device, canvas, description) };
  if (Number.isNaN(clock.time)) clock.time = description.time;
  device.pushErrorScope("validation");
  draw(device, build);
  const old = current;
  current = build;
  const error = await device.popErrorScope();
  if (error) {
    [current, isStale] = [old, true];
    shader.destroy();
    throw error;
  }
  old?.shader.destroy();
  controls.show(description.controls);
  element("name").textContent = document.title = description.name;
  await device.queue.onSubmittedWorkDone();
}

/** @param {GPUDevice} device */
async function follow(device) {
  for (let seen = 0, shown = 0; ;) {
    const state = await fetch(`state/${seen}/${shown}`)
      .then((it) => it.json())
      .catch(() => undefined);
    if (!state)
      return showMessage("`cargo gpu preview` has stopped. Start it again, and open the address that it prints.");
    if (state.version === seen) continue;
    seen = state.version;
    try {
      if (state.scene) {
        await load(device, state.scene.description);
        shown = state.scene.version;
      }
      showMessage(state.error);
    } catch (error) {
      showMessage(state.error ?? `error: the browser refused the shader:\n${/** @type {Error} */ (error).message}`);
    }
  }
}

/** The pixel under the pointer. The canvas keeps its shape inside its box. @param {MouseEvent} event */
function pixelAt(event) {
  const box = canvas.getBoundingClientRect();
  const scale = Math.min(box.width / canvas.width, box.height / canvas.height);
  const x = (event.clientX - box.left - box.width / 2) / scale + canvas.width / 2;
  const y = (event.clientY - box.top - box.height / 2) / scale + canvas.height / 2;
  return x >= 0 && y >= 0 && x < canvas.width && y < canvas.height ? [x, y] : undefined;
}

function togglePause() {
  isPaused = !isPaused;
  clock.delta = 0;
  element("pause").textContent = isPaused ? "Play" : "Pause";
  element("pause").ariaPressed = String(isPaused);
}

function listen() {
  element("pause").onclick = togglePause;
  element("restart").onclick = () => {
    Object.assign(clock, { time: current?.shader.description.time ?? NaN, frame: 0 });
    isStale = true;
  };
  onkeydown = (event) => event.key === " " && event.target === document.body && togglePause();
  onresize = () => {
    isStale = true;
  };
  // A paused picture stays as it is, so that a click reads what is seen.
  canvas.onpointermove =
    canvas.onpointerdown =
    canvas.onpointerup =
      (event) => {
        const [x, y] = pixelAt(event) ?? [mouse.mouse_x, mouse.mouse_y];
        if (!isPaused) Object.assign(mouse, { mouse_x: x, mouse_y: y, pressed: Number(event.buttons > 0) });
      };
  canvas.onclick = async (event) => {
    const place = pixelAt(event)?.map(Math.floor);
    if (!place || !current) return;
    const value = await current.screen.read(place);
    element("pixel").textContent = `pixel ${place.join(", ")}\n[${value.join(", ")}]`;
  };
}

const device = await openDevice();
if (device) {
  device.lost.then((loss) => showMessage(`The browser has lost its GPU. Reload the page.\n${loss.message}`));
  listen();
  animate(device);
  follow(device);
} else {
  showMessage(
    "This browser has no WebGPU, or it is turned off.\n\n" +
      "Open this address in a browser that has it. On Linux, Chrome may need chrome://flags/#enable-unsafe-webgpu.\n" +
      "`cargo gpu preview --png FILE` renders a frame without a browser.",
  );
}
