// The server holds a listener's place and ratings. This page keeps only their token.

const SCALES = {
  mos: {
    question: "How natural does this speech sound?",
    advice: "Judge how like a real person's speech it is, and not what is said.",
    labels: ["Excellent", "Good", "Fair", "Poor", "Bad"],
    parts: ["clip"],
  },
  smos: {
    question: "How similar is the clip's voice to the reference's?",
    advice: "Judge only who is speaking, and not the words or the sound quality.",
    labels: ["Extremely", "Very", "Moderately", "Slightly", "Not at all"].map((l) => `${l} similar`),
    parts: ["prompt", "clip"],
  },
};

const $ = (id) => document.getElementById(id);
const KEPT = `listener at ${location.pathname}`;
let token = localStorage.getItem(KEPT);
let trial; // the number of the one that is shown
let busy = false;

async function ask(path, method = "GET", content = undefined) {
  const headers = { "Content-Type": "application/json" };
  const signal = AbortSignal.timeout(120_000);
  const response = await fetch(path, { method, headers, signal, body: JSON.stringify(content) });
  if (!response.ok) throw response;
  return response;
}

/** Run one step at a time. One that fails leaves the page as it was, to be tried again. */
async function attempt(step) {
  if (busy) return;
  busy = true;
  try {
    await step();
    $("error").textContent = "";
  } catch (error) {
    $("error").textContent =
      error.status === 403
        ? (await error.json()).detail
        : "The server did not answer. Your earlier ratings are safe. Try again, or reload later.";
    $("error").scrollIntoView({ block: "nearest" });
  } finally {
    busy = false;
  }
}

function show(id) {
  for (const form of document.forms) form.hidden = form.id !== id;
}

function play(part) {
  $(part === "clip" ? "prompt" : "clip").pause();
  $(part).currentTime = 0;
  $(part).play().catch(() => {}); // a browser may wait for a press of the button
}

function forget() {
  localStorage.removeItem(KEPT);
  token = null;
  $("welcome").reset();
  show("welcome");
}

async function showNext() {
  const place = await (await ask(`listeners/${token}`)).json();
  if (place.trial === null) {
    $("clip").pause();
    $("prompt").pause();
    $("listener").textContent = place.listener;
    return show("thanks");
  }
  const { question, advice, labels, parts } = SCALES[place.scale];
  const download = async (part) => (await ask(`listeners/${token}/${place.trial}/${part}`)).blob();
  const blobs = await Promise.all(parts.map(download)); // whole, so that no clip stalls
  parts.forEach((part, index) => {
    URL.revokeObjectURL($(part).src);
    $(part).src = URL.createObjectURL(blobs[index]);
  });
  trial = place.trial;
  $("count").textContent = `Clip ${trial} of ${place.trials}`;
  $("done").value = (trial - 1) / place.trials;
  $("question").textContent = question;
  $("advice").textContent = advice;
  $("scores").querySelectorAll("span").forEach((span, index) => (span.textContent = labels[index]));
  $("play-prompt").hidden = !parts.includes("prompt");
  $("scores").disabled = true;
  $("trial").reset();
  show("trial");
  scrollTo(0, 0);
  play(parts[0]);
}

function onSubmit(id, step) {
  $(id).onsubmit = (event) => {
    event.preventDefault();
    attempt(step);
  };
}

onSubmit("welcome", async () => {
  token ??= await (await ask("listeners", "POST", { name: $("name").value })).json();
  localStorage.setItem(KEPT, token);
  await showNext();
});
onSubmit("trial", async () => {
  await ask(`listeners/${token}/${trial}`, "PUT", { score: +$("trial").elements.score.value });
  await showNext();
});
onSubmit("thanks", forget);

for (const part of ["prompt", "clip"]) {
  const [audio, button] = [$(part), $(`play-${part}`)];
  const label = () => {
    button.textContent = `${audio.paused ? "Play" : "Playing"} ${button.dataset.label}`;
    button.classList.toggle("primary", !audio.paused);
  };
  for (const event of ["play", "pause", "loadstart"]) audio.addEventListener(event, label);
  button.onclick = () => play(part);
}
$("prompt").onended = () => $("scores").disabled && play("clip");
$("clip").onended = () => {
  if (!$("play-prompt").hidden && !$("prompt").played.length) return play("prompt");
  $("scores").disabled = false;
};

addEventListener("keydown", ({ key }) => {
  if ($("trial").hidden || $("scores").disabled || !/^[1-5]$/.test(key)) return;
  $("trial").elements.score.value = key;
  $("next").focus();
});

attempt(async () => {
  try {
    await (token ? showNext() : show("welcome"));
  } catch (error) {
    if (error.status !== 404) throw error;
    forget(); // the server has an earlier copy of the test, without this listener
  }
});
