// The user's shader on the device, with its resources. `scene.rs` writes its description.

/**
 * @typedef {import("./controls.js").Control} Control
 *
 * @typedef {object} Slot
 * @property {number} index
 * @property {number} set
 * @property {number} binding
 * @property {Omit<GPUBindGroupLayoutEntry, "binding" | "visibility">} layout
 * @property {string} [content] An image without any is as large as the picture.
 * @property {number[]} [size]
 * @property {GPUTextureFormat} [format]
 * @property {GPUTextureDimension} [dimension]
 * @property {number} [texelBytes]
 * @property {GPUSamplerDescriptor} [sampler]
 *
 * @typedef {object} Description
 * @property {string} name
 * @property {string} wgsl
 * @property {string} entryPoint
 * @property {Record<string, number>} constants
 * @property {Slot[]} slots
 * @property {Control[]} controls
 * @property {number[] | null} size
 * @property {number} time
 * @property {boolean} isLinear
 * @property {{ format: GPUTextureFormat, scalar: string, channels: number }} picture
 * @property {string} [triangle] A fragment shader has this, and the location of its output.
 * @property {number} [location]
 * @property {number} [output] A compute shader has the index of its image's slot, and its workgroup size.
 * @property {number[]} [workgroupSize]
 */

/** The method of a `DataView` that writes each type. @type {Record<string, string>} */
const SETTERS = {
  f32: "setFloat32",
  u32: "setUint32",
  i32: "setInt32",
  f16: "setFloat16",
  u16: "setUint16",
  i16: "setInt16",
  u8: "setUint8",
  i8: "setInt8",
};

/** What the last build's resources started with, by name. @type {Map<string, ArrayBuffer>} */
let contents = new Map();

/** @param {Slot[]} slots */
async function fetchContents(slots) {
  const names = slots.flatMap((it) => it.content ?? []);
  const fetchOne = async (/** @type {string} */ name) => {
    const response = await fetch(`content/${name}`);
    if (!response.ok) throw new Error("a newer build has replaced it");
    return response.arrayBuffer();
  };
  contents = new Map(
    await Promise.all(names.map(async (name) => [name, contents.get(name) ?? (await fetchOne(name))])),
  );
}

export class Shader {
  /** Each slot's resource, by its index. @type {Map<number, GPUBuffer | GPUTexture | GPUSampler>} */
  #resources = new Map();
  /** A copy of each buffer that has a control. @type {Map<number, DataView>} */
  #uniforms = new Map();
  /** @type {GPUBindGroup[]} */
  #groups = [];
  /** @type {GPUTexture | undefined} */
  #picture;

  /** It throws if the browser refuses the shader. @param {GPUDevice} device @param {Description} description */
  static async create(device, description) {
    const { slots, entryPoint, constants, triangle } = description;
    await fetchContents(slots);
    device.pushErrorScope("validation");
    const visibility = triangle ? GPUShaderStage.FRAGMENT : GPUShaderStage.COMPUTE;
    const sets = Array.from({ length: Math.max(0, ...slots.map((it) => it.set + 1)) }, (_, set) =>
      slots.filter((it) => it.set === set),
    );
    const layouts = sets.map((set) =>
      device.createBindGroupLayout({ entries: set.map((it) => ({ binding: it.binding, visibility, ...it.layout })) }),
    );
    const layout = device.createPipelineLayout({ bindGroupLayouts: layouts });
    const stage = { module: device.createShaderModule({ code: description.wgsl }), entryPoint, constants };
    const refusal = device.popErrorScope();
    const targets = [...Array(description.location ?? 0).fill(null), { format: description.picture.format }];
    const pipeline = triangle
      ? device.createRenderPipelineAsync({
          layout,
          vertex: { module: device.createShaderModule({ code: triangle }) },
          fragment: { ...stage, targets },
        })
      : device.createComputePipelineAsync({ layout, compute: stage });
    return new Shader(
      device,
      description,
      sets,
      layouts,
      await pipeline.catch(async (error) => {
        throw (await refusal) ?? error;
      }),
    );
  }

  /** @param {GPUDevice} device @param {Description} description @param {Slot[][]} sets
   * @param {GPUBindGroupLayout[]} layouts @param {GPURenderPipeline | GPUComputePipeline} pipeline */
  constructor(device, description, sets, layouts, pipeline) {
    this.device = device;
    this.description = description;
    this.sets = sets;
    this.layouts = layouts;
    this.pipeline = pipeline;
    this.contents = contents;
  }

  /** @param {Slot} slot @param {number[]} size */
  #create(slot, size) {
    const { device } = this;
    const content = this.contents.get(slot.content ?? "");
    if (slot.sampler) return device.createSampler(slot.sampler);
    if (slot.layout.buffer) {
      const usage =
        GPUBufferUsage.COPY_DST |
        (slot.layout.buffer.type === "uniform" ? GPUBufferUsage.UNIFORM : GPUBufferUsage.STORAGE);
      const buffer = device.createBuffer({ size: content.byteLength, usage });
      device.queue.writeBuffer(buffer, 0, content);
      if (this.description.controls.some((it) => it.slot === slot.index))
        this.#uniforms.set(slot.index, new DataView(content.slice(0)));
      return buffer;
    }
    const usage =
      GPUTextureUsage.COPY_DST |
      GPUTextureUsage.TEXTURE_BINDING |
      (slot.layout.storageTexture ? GPUTextureUsage.STORAGE_BINDING : 0);
    const texture = device.createTexture({
      size: slot.size ?? size,
      format: slot.format,
      dimension: slot.dimension,
      usage,
    });
    if (content)
      device.queue.writeTexture(
        { texture },
        content,
        { bytesPerRow: texture.width * slot.texelBytes, rowsPerImage: texture.height },
        slot.size,
      );
    return texture;
  }

  /** Creates the resources that are missing, and those that follow the picture's size. @param {number[]} size */
  #resize(size) {
    const { device, description } = this;
    for (const slot of description.slots) {
      if (this.#resources.has(slot.index) && (slot.content || slot.sampler)) continue;
      this.#resources.get(slot.index)?.destroy();
      this.#resources.set(slot.index, this.#create(slot, size));
    }
    this.#groups = this.sets.map((set, number) => {
      const entries = set.map(({ index, binding }) => {
        const it = this.#resources.get(index);
        return {
          binding,
          resource: it instanceof GPUBuffer ? { buffer: it } : it instanceof GPUTexture ? it.createView() : it,
        };
      });
      return device.createBindGroup({ layout: this.layouts[number], entries });
    });
    if (description.triangle) this.#picture?.destroy();
    const usage = GPUTextureUsage.RENDER_ATTACHMENT | GPUTextureUsage.TEXTURE_BINDING;
    this.#picture = description.triangle
      ? device.createTexture({ size, format: description.picture.format, usage })
      : this.#resources.get(description.output);
  }

  /** Records one frame, and returns its picture.
   * @param {GPUCommandEncoder} encoder @param {number[]} size @param {(control: Control) => number[]} valuesOf
   * @returns {GPUTexture} */
  run(encoder, size, valuesOf) {
    const { controls, triangle, location, workgroupSize } = this.description;
    if (this.#picture?.width !== size[0] || this.#picture?.height !== size[1]) this.#resize(size);
    for (const control of controls) {
      const view = this.#uniforms.get(control.slot);
      valuesOf(control).forEach((value, index) => view[SETTERS[control.scalar]]?.(control.offsets[index], value, true));
    }
    this.#uniforms.forEach((view, index) => this.device.queue.writeBuffer(this.#resources.get(index), 0, view.buffer));
    const colorAttachments = [
      ...Array(location ?? 0).fill(null),
      { view: this.#picture.createView(), loadOp: "clear", storeOp: "store" },
    ];
    const pass = triangle ? encoder.beginRenderPass({ colorAttachments }) : encoder.beginComputePass();
    pass.setPipeline(this.pipeline);
    this.#groups.forEach((group, number) => pass.setBindGroup(number, group));
    if (triangle) pass.draw(3);
    else pass.dispatchWorkgroups(...size.map((length, axis) => Math.ceil(length / workgroupSize[axis])));
    pass.end();
    return this.#picture;
  }

  destroy() {
    for (const resource of [this.#picture, ...this.#resources.values()]) resource?.destroy?.();
  }
}
