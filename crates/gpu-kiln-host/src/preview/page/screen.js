// Copies a picture to the canvas, and reads single pixels from it. The picture keeps the shader's exact values.

/** One channel is grey, and an integer runs from 0 to 255, as in `--png`.
 * @param {import("./shader.js").Description} description */
function source({ picture: { scalar, channels }, isLinear }) {
  return `
    @group(0) @binding(0) var picture: texture_2d<${scalar}>;
    @group(0) @binding(1) var<storage, read_write> probe: vec4u;

    @vertex fn corner(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
      return vec4f(vec2f(f32(index & 1), f32(index >> 1)) * 4.0 - 1.0, 0.0, 1.0);
    }
    @fragment fn show(@builtin(position) place: vec4f) -> @location(0) vec4f {
      let texel = vec4f(textureLoad(picture, vec2u(place.xy), 0)) / ${scalar === "f32" ? "1.0" : "255.0"};
      let colour = saturate(texel.${channels === 1 ? "rrr" : "rgb"});
      let encoded = select(1.055 * pow(colour, vec3f(1.0 / 2.4)) - 0.055, colour * 12.92, colour < vec3f(0.0031308));
      return vec4f(select(colour, encoded, ${isLinear}), 1.0);
    }
    @compute @workgroup_size(1) fn read() {
      probe = bitcast<vec4u>(textureLoad(picture, probe.xy, 0));
    }`;
}

/** The shortest text that gives the same `f32`. @param {number} value */
function shortest(value) {
  for (let digits = 1; digits < 9; digits++) {
    if (Math.fround(Number(value.toPrecision(digits))) === value) return Number(value.toPrecision(digits));
  }
  return Number(value.toPrecision(9));
}

export class Screen {
  /** @type {Screen | undefined} */
  static #last;
  /** @type {GPUTexture | undefined} */
  #picture;

  /** Most builds take the screen of the one before.
   * @param {GPUDevice} device @param {HTMLCanvasElement} canvas @param {import("./shader.js").Description} description */
  static create(device, canvas, description) {
    const code = source(description);
    if (Screen.#last?.code !== code || Screen.#last.channels !== description.picture.channels) {
      Screen.#last = new Screen(device, canvas, description.picture, code);
    }
    return Screen.#last;
  }

  /** @param {GPUDevice} device @param {HTMLCanvasElement} canvas
   * @param {{ scalar: string, channels: number }} picture @param {string} code */
  constructor(device, canvas, { scalar, channels }, code) {
    this.device = device;
    this.canvas = canvas;
    this.scalar = scalar;
    this.channels = channels;
    this.code = code;
    const format = navigator.gpu.getPreferredCanvasFormat();
    this.context = canvas.getContext("webgpu");
    this.context.configure({ device, format });
    const module = device.createShaderModule({ code });
    this.drawing = device.createRenderPipeline({
      layout: "auto",
      vertex: { module },
      fragment: { module, targets: [{ format }] },
    });
    this.reading = device.createComputePipeline({ layout: "auto", compute: { module } });
  }

  /** @param {GPUPipelineBase} pipeline @param {GPUBindingResource[]} more */
  #group(pipeline, ...more) {
    const entries = [this.#picture.createView(), ...more].map((resource, binding) => ({ binding, resource }));
    return this.device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries });
  }

  /** @param {GPUCommandEncoder} encoder @param {GPUTexture} picture */
  show(encoder, picture) {
    const { canvas } = this;
    this.#picture = picture;
    if (canvas.width !== picture.width || canvas.height !== picture.height)
      Object.assign(canvas, { width: picture.width, height: picture.height });
    const view = this.context.getCurrentTexture().createView();
    const pass = encoder.beginRenderPass({ colorAttachments: [{ view, loadOp: "clear", storeOp: "store" }] });
    pass.setPipeline(this.drawing);
    pass.setBindGroup(0, this.#group(this.drawing));
    pass.draw(3);
    pass.end();
  }

  /** The channels of a pixel of the last picture. @param {number[]} place @returns {Promise<number[]>} */
  async read(place) {
    const { device } = this;
    const buffer = device.createBuffer({
      size: 16,
      usage: GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST,
    });
    const result = device.createBuffer({ size: 16, usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST });
    device.queue.writeBuffer(buffer, 0, new Uint32Array(place));
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginComputePass();
    pass.setPipeline(this.reading);
    pass.setBindGroup(0, this.#group(this.reading, { buffer }));
    pass.dispatchWorkgroups(1);
    pass.end();
    encoder.copyBufferToBuffer(buffer, 0, result, 0, 16);
    device.queue.submit([encoder.finish()]);
    await result.mapAsync(GPUMapMode.READ);
    const numbers = new { f32: Float32Array, u32: Uint32Array, i32: Int32Array }[this.scalar](
      result.getMappedRange(),
      0,
      this.channels,
    );
    const values = Array.from(numbers, (it) => (this.scalar === "f32" ? shortest(it) : it));
    [buffer, result].forEach((it) => it.destroy());
    return values;
  }
}
