// Asks Tint, inside Dawn, whether WGSL is valid, and runs a compute shader that has only buffers.

import { createRequire } from 'node:module';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

const prefix = process.argv[2];
const reply = answer => console.log('\nspirv-morph reply: ' + JSON.stringify(answer));

let dawn;
try {
  const folder = process.platform === 'darwin' ? 'darwin-universal' : `${process.platform}-${process.arch}`;
  dawn = createRequire(import.meta.url)(join(prefix, 'tint', 'package', 'dist', folder, 'dawn.node'));
} catch (error) {
  reply({ missing: error.message.split('\n')[0] });
  process.exit(0);
}
const { GPUBufferUsage, GPUMapMode, GPUShaderStage } = dawn.globals;

// A device dies with its instance, so both are kept.
const opened = {};
async function deviceOf(backend) {
  if (!opened[backend]) {
    const gpu = dawn.create([`backend=${backend}`, 'enable-dawn-features=allow_unsafe_apis']);
    const adapter = await gpu.requestAdapter().catch(() => null);
    const requiredFeatures = [...(adapter?.features ?? [])].filter(name =>
      /^(shader-f16|subgroups|clip-distances|dual-source-blending|primitive-index|texture-formats-tier\d)$/.test(name));
    opened[backend] = { gpu, device: await adapter?.requestDevice({ requiredFeatures }) };
  }
  return opened[backend].device;
}

async function dispatch(device, module, { groups, buffers, constants }) {
  const { STORAGE, UNIFORM, COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;
  const sets = Array.from({ length: Math.max(0, ...buffers.map(it => it.set + 1)) }, (_, set) =>
    buffers.filter(it => it.set === set));
  const type = it => (it.is_writable ? 'storage' : it.is_storage ? 'read-only-storage' : 'uniform');
  const entry = it => ({ binding: it.binding, visibility: GPUShaderStage.COMPUTE, buffer: { type: type(it) } });
  const bindGroupLayouts = sets.map(set => device.createBindGroupLayout({ entries: set.map(entry) }));
  const layout = device.createPipelineLayout({ bindGroupLayouts });
  for (const it of buffers) {
    const size = 4 * it.words.length;
    it.buffer = device.createBuffer({ size, usage: STORAGE | UNIFORM | COPY_SRC | COPY_DST });
    it.copy = device.createBuffer({ size, usage: MAP_READ | COPY_DST });
    device.queue.writeBuffer(it.buffer, 0, new Uint32Array(it.words));
  }
  const commands = device.createCommandEncoder();
  const pass = commands.beginComputePass();
  pass.setPipeline(device.createComputePipeline({ layout, compute: { module, constants } }));
  sets.forEach((set, index) => {
    const entries = set.map(({ binding, buffer }) => ({ binding, resource: { buffer } }));
    pass.setBindGroup(index, device.createBindGroup({ layout: bindGroupLayouts[index], entries }));
  });
  pass.dispatchWorkgroups(...groups);
  pass.end();
  buffers.forEach(it => commands.copyBufferToBuffer(it.buffer, 0, it.copy, 0, it.buffer.size));
  device.queue.submit([commands.finish()]);
  const rows = [];
  for (const it of buffers) {
    await it.copy.mapAsync(GPUMapMode.READ);
    rows.push([...new Uint32Array(it.copy.getMappedRange())]);
    it.buffer.destroy();
    it.copy.destroy();
  }
  return rows;
}

async function answer(request) {
  const device = await deviceOf(request.dispatch ? 'vulkan' : 'null');
  if (!device) return { unable: 'it has no device' };
  device.pushErrorScope('validation');
  const module = device.createShaderModule({ code: request.text });
  const error = (await module.getCompilationInfo()).messages.find(it => it.type === 'error');
  const rows = !error && request.dispatch ? await dispatch(device, module, request.dispatch) : [];
  const refusal = await device.popErrorScope();
  if (error) return { rejected: `line ${error.lineNum}: ${error.message}` };
  return refusal ? { unable: 'WebGPU refuses the pipeline' } : { rows };
}

reply({ ready: 'Tint' });
for await (const line of createInterface({ input: process.stdin })) {
  reply(await answer(JSON.parse(line)));
}
process.exit(0);
