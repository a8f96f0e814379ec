// Runs in the page before the editor, and measures the latency from each input event to the paint of its masks.
(() => {
  const probe = (window.probe = { samples: [], firstPaint: null });
  const FRAME_NUMBER_SELECTOR = "[aria-label='Frame number']";
  let pendingInputs = [];
  probe.start = (options) => {
    pendingInputs = [];
    Object.assign(probe, { key: null, moves: false, samples: [] }, options);
  };

  addEventListener("pointermove", (event) => probe.moves && (pendingInputs = [{ time: event.timeStamp }]), true);
  addEventListener(
    "keydown",
    (event) => {
      if (event.key !== probe.key) return;
      const press = { time: event.timeStamp };
      // The editor drops key repeats while a frame loads. A dropped repeat does not change the frame number.
      const previousFrame = document.querySelector(FRAME_NUMBER_SELECTOR).value;
      const recordPress = () =>
        (!event.repeat || document.querySelector(FRAME_NUMBER_SELECTOR).value !== previousFrame) && pendingInputs.push(press);
      addEventListener("keydown", recordPress, { once: true });
    },
    true,
  );

  const putImageData = CanvasRenderingContext2D.prototype.putImageData;
  CanvasRenderingContext2D.prototype.putImageData = function (...values) {
    putImageData.apply(this, values);
    const stage = this.canvas.closest("[role=application]");
    if (!stage) return;
    const previousFrame = stage.dataset.frame;
    const requestedFrame = document.querySelector(FRAME_NUMBER_SELECTOR).value;
    const inputs = pendingInputs.slice();
    // A message posted during a rendering frame arrives after its style, layout and paint.
    const channel = new MessageChannel();
    channel.port1.onmessage = () => {
      channel.port1.close();
      const now = performance.now();
      const { frame } = stage.dataset;
      if (frame) probe.firstPaint ??= now;
      if (!probe.moves && (frame === previousFrame || frame !== requestedFrame)) return;
      for (const input of inputs.filter(({ isMeasured }) => !isMeasured)) {
        input.isMeasured = true;
        probe.samples.push(now - input.time);
      }
      pendingInputs = pendingInputs.filter(({ isMeasured }) => !isMeasured);
    };
    channel.port2.postMessage(null);
  };
})();
