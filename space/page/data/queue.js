// Gradio's HTTP interface. Its own events are not used, since they reload the page when a connection is lost.

import { newId, settings } from "./settings.js";

const SILENCE = 45_000; // milliseconds; the server sends a heartbeat every 15 s
const HUB = "https://huggingface.co";

export class Lost extends Error {}

const api = (path) => `${settings.root}gradio_api/${path}`;

async function request(path, options, read) {
  const lost = () => Promise.reject(options.signal?.reason ?? new Lost());
  const response = await fetch(api(path), options).catch(lost);
  if (response.status >= 500 || response.status === 404) throw new Lost();
  if (!response.ok) throw new Error(`The server refused this (${response.status}).`);
  return response[read]().catch(lost);
}

export async function upload(blob, name, signal) {
  const body = new FormData();
  body.append("files", blob, name);
  return (await request("upload", { method: "POST", body, signal }, "json"))[0];
}

export const download = (path, signal) => request(`file=${encodeURIComponent(path)}`, { signal }, "blob");

export async function run(name, values, { signal, onProgress, onContact }) {
  const session = newId();
  const { id } = window.gradio_config.dependencies.find((call) => call.api_name === name);
  const headers = { "Content-Type": "application/json", "x-gradio-user": "app", ...(await allowance()) };
  const body = JSON.stringify({ data: [values], fn_index: id, session_hash: session });
  await request("queue/join", { method: "POST", headers, body, signal }, "json");
  signal?.throwIfAborted();
  onContact();
  const stream = new EventSource(api(`queue/data?session_hash=${session}`));
  let watchdog;
  return new Promise((resolve, reject) => {
    const listen = () => {
      clearTimeout(watchdog);
      watchdog = setTimeout(stream.onerror, SILENCE);
    };
    signal?.addEventListener("abort", () => reject(signal.reason));
    stream.onerror = () => reject(new Lost());
    stream.onmessage = ({ data }) => {
      const { msg, success, output, progress_data: steps } = JSON.parse(data);
      listen();
      if (steps?.[0]?.length > 1) onProgress?.(steps[0].index / steps[0].length);
      if (msg === "unexpected_error") reject(new Lost());
      if (msg === "process_completed") success ? resolve(output.data[0]) : reject(failure(output));
    };
    listen();
  }).finally(() => {
    clearTimeout(watchdog);
    stream.close();
  });
}

function failure({ error, title }) {
  const text = title?.startsWith("ZeroGPU") ? `${error.replace(/<[^>]*>/g, "")} The fast model needs no GPU.` : error;
  return Object.assign(new Error(text || "The server failed at this."), { title });
}

/** On the Hub, the surrounding page vouches for a signed-in visitor, whose GPU allowance is larger. */
function allowance() {
  if (!window.supports_zerogpu_headers) return {};
  const { port1, port2 } = new MessageChannel();
  return new Promise((resolve) => {
    port1.onmessage = ({ data }) => resolve(data);
    window.parent.postMessage("zerogpu-headers", HUB, [port2]);
  });
}
