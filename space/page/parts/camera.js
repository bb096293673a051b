// One shot from the camera. It is not mirrored, since that would swap left and right.

import { button, h, row } from "./dom.js";

export async function takePhoto() {
  const stream = await navigator.mediaDevices?.getUserMedia({ video: { width: 1920 } }).catch(() => {});
  if (!stream) throw new Error("The camera cannot be used. Allow it for this page, or choose a photo.");
  const video = Object.assign(h("video", { autoplay: true, playsinline: true }), { muted: true, srcObject: stream });
  const shutter = button("Take photo", () => dialog.close("taken"), { class: "primary", disabled: true });
  const dialog = h(
    "dialog",
    video,
    row(
      shutter,
      button("Cancel", () => dialog.close()),
    ),
  );
  video.onloadeddata = () => shutter.removeAttribute("disabled");
  document.querySelector(".zoo").append(dialog);
  dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve));
  const canvas = h("canvas", { width: video.videoWidth, height: video.videoHeight });
  canvas.getContext("2d").drawImage(video, 0, 0);
  for (const track of stream.getTracks()) track.stop();
  dialog.remove();
  if (dialog.returnValue !== "taken") return undefined;
  return new File([await new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.95))], "camera.jpg");
}
