/** Logged images and sounds. */
import { urlOf } from "@/core/api";
import type { Run } from "@/pages/runs/store";
import { type Choice, queryOf, SampleCards, StepSlider } from "./samples";
import { t } from "./strings";

/** A small image's pixels are data, and stay sharp. A large one would lose its thin lines that way. */
function keepPixels({ currentTarget: image }: { currentTarget: HTMLImageElement }): void {
  const isEnlarged = image.naturalWidth < image.clientWidth && image.naturalHeight < image.clientHeight;
  image.style.imageRendering = isEnlarged ? "pixelated" : "";
}

function Picture(choice: Choice) {
  const { run, tag, sample } = choice;
  const url = urlOf("api/v1/runs/image", queryOf(run, tag, sample));
  return (
    <>
      <a class="fill" href={url} target="_blank" rel="noreferrer">
        <img class="canvas run-image" src={url} alt={t.atStep(tag, sample.step)} onLoad={keepPixels} />
      </a>
      <footer class="row">
        <StepSlider {...choice} />
      </footer>
    </>
  );
}

function Sound(choice: Choice) {
  const { run, tag, sample } = choice;
  const url = urlOf("api/v1/runs/audio", queryOf(run, tag, sample));
  return (
    <>
      {/* biome-ignore lint/a11y/useMediaCaption: a logged sound comes with none */}
      <audio class="run-sound" controls src={url} aria-label={t.atStep(tag, sample.step)} />
      <footer class="row">
        <StepSlider {...choice} />
      </footer>
    </>
  );
}

export const Images = ({ run }: { run: Run }) => <SampleCards run={run} kind="image" View={Picture} />;
export const Sounds = ({ run }: { run: Run }) => <SampleCards run={run} kind="audio" View={Sound} />;
