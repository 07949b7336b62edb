// The page keeps the recordings, and sends them with each request.

const $ = (id) => document.getElementById(id);

const MICROPHONE_ERRORS = {
  NotAllowedError: "The microphone is blocked. Allow it in the browser's settings for this page",
  NotFoundError: "No microphone was found. Connect one",
  TypeError: "A browser gives the microphone only to localhost and to HTTPS. Open the page so",
};
const UNPROCESSED = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };

function load(player, blob) {
  player.pause();
  URL.revokeObjectURL(player.src);
  if (blob) player.src = URL.createObjectURL(blob);
}

function pauseAll(but) {
  for (const player of document.querySelectorAll("audio")) if (player !== but) player.pause();
}

/** A recording that is uploaded, dropped or made with the microphone. */
class Picker {
  file = null;
  recording = null; // from a press of Record: a promise of the function that stops it

  constructor(box) {
    box.append($("picker").content.cloneNode(true));
    this.box = box;
    const input = this.find("input");
    input.accept += box.dataset.accept ?? "";
    this.find(".record").onclick = () => (this.recording ? this.stop() : this.record());
    this.find(".upload").onclick = () => input.click();
    this.find(".remove").onclick = () => this.replace(null);
    input.onchange = () => {
      this.replace(input.files[0]);
      input.value = "";
    };
    box.ondragover = (event) => event.dataTransfer.types.includes("Files") && event.preventDefault();
    box.ondrop = (event) => {
      event.preventDefault();
      this.replace(event.dataTransfer.files[0]);
    };
    this.hold(null);
  }

  find(selector) {
    return this.box.querySelector(selector);
  }

  hold(file) {
    this.file = file;
    load(this.find("audio"), file);
    this.find("audio").hidden = !file || /\.voice$/i.test(file.name);
    this.find(".remove").hidden = !file;
    this.find("[role=alert]").textContent = "";
    this.find(".state").textContent = file?.name ?? this.box.dataset.empty;
  }

  async replace(file) {
    await this.stop();
    this.hold(file);
  }

  showRecording(on) {
    this.find(".record").textContent = on ? "Stop" : "Record";
    this.find(".record").classList.toggle("recording", on);
  }

  record() {
    pauseAll();
    this.recording = this.start().catch(({ name }) => {
      const cause = MICROPHONE_ERRORS[name] ?? "The microphone did not open. Try again";
      this.find("[role=alert]").textContent = `${cause}, or upload a recording.`;
      this.recording = null;
    });
  }

  async start() {
    const stream = await navigator.mediaDevices.getUserMedia({ audio: UNPROCESSED });
    const recorder = new MediaRecorder(stream);
    const recorded = new Promise((resolve) => (recorder.ondataavailable = resolve));
    const kept = recorded.then(({ data }) => {
      for (const track of stream.getTracks()) track.stop();
      this.hold(new File([data], "Your recording", { type: data.type }));
      this.showRecording(false);
      this.recording = null;
      return true;
    });
    recorder.start();
    this.hold(null);
    this.showRecording(true);
    this.find(".state").textContent = "Recording…";
    return () => (recorder.stop(), kept);
  }

  /** Keep what is being recorded, if anything. Return false if the microphone did not open. */
  async stop() {
    return !this.recording || ((await this.recording)?.() ?? false);
  }
}

const pickers = { voice: new Picker($("voice")), source: new Picker($("source")) };
let outcome = ""; // what is said of the speech that is shown
const settings = await (await fetch("settings")).json();

// One sound at a time, and none that the microphone would hear.
addEventListener(
  "play",
  ({ target }) => pauseAll(pickers.voice.recording || pickers.source.recording ? null : target),
  true,
);

async function request(job, signal) {
  const body = new FormData();
  let bytes = 0;
  for (const id of job === "say" ? ["text", "speed", "seed"] : ["seed"]) body.set(id, $(id).value);
  for (const [id, picker] of Object.entries(pickers)) {
    if (!(await picker.stop())) throw Error("Nothing was recorded, as the microphone did not open.");
    if (!picker.file || picker.box.hidden) continue;
    await picker.file.slice(0, 1).arrayBuffer().catch(() => {
      throw Error(`${picker.file.name} was changed or moved after you chose it. Upload it again.`);
    });
    body.set(id, picker.file);
    bytes += picker.file.size;
  }
  if (bytes > settings.max_bytes) {
    throw Error(`This page takes up to ${settings.max_bytes / 1e6} MB of audio. Cut out a part.`);
  }
  const response = await fetch(job, { method: "POST", body, signal }).catch(() => {
    throw Error("The server did not answer. Is pgpt demo still running?");
  });
  const answer = await response.json().catch(() => ({}));
  if (response.ok) return answer;
  throw Error(typeof answer.detail === "string" ? answer.detail : `The server said ${response.status}.`);
}

async function present({ audio, spectrogram, seconds, pictured, voice }) {
  load($("speech"), await (await fetch(audio)).blob());
  $("download").href = $("speech").src;
  $("spectrogram").src = spectrogram;
  $("pictured").textContent =
    pictured < seconds
      ? `Mel spectrogram of the first ${pictured} of ${Math.ceil(seconds)} seconds`
      : "Mel spectrogram";
  outcome = voice ? `Spoken in the voice of: ${voice}` : "Spoken in the built-in voice";
  $("output").hidden = false;
  $("speech").play().catch(() => {}); // a browser may wait for a press of Play
}

function showWorking(working) {
  $("speak").disabled = working;
  $("working").hidden = $("cancel").hidden = !working;
  $("status").textContent = working ? "Speaking…" : outcome;
  $("result").scrollIntoView({ block: "nearest" }); // on a phone it is below the button
}

$("form").onsubmit = async (event) => {
  event.preventDefault();
  $("speech").pause();
  $("error").textContent = "";
  const work = new AbortController();
  $("cancel").onclick = () => work.abort();
  showWorking(true);
  try {
    await present(await request($("form").elements.job.value, work.signal));
  } catch (error) {
    const cause = work.signal.aborted ? "Cancelled." : error.message;
    $("error").textContent = outcome ? `${cause} Your last result is below.` : cause;
  }
  showWorking(false);
};

$("form").oninput = () => {
  $("text").hidden = $("pace").hidden = $("convert").checked;
  $("source").hidden = $("say").checked;
  if ($("source").hidden) pickers.source.stop();
  $("factor").value = $("speed").valueAsNumber.toFixed(2);
};

$("languages").textContent = `${settings.languages.join(" and ")} only.`;
for (const id of ["text", "speed", "seed"]) $(id).value = settings[id];
$("form").oninput();
$("speak").disabled = false;
