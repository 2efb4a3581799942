import { useRef, useState } from "preact/hooks";
import { urlOf } from "@/core/api";
import type { Run } from "@/pages/runs/store";
import { Name } from "@/ui/controls";
import { useInSight } from "@/ui/measure";
import { Async } from "@/ui/states";
import { indexOfStep, StepSlider, TagCards, useSteps } from "./parts";
import { t } from "./strings";

/** A small image's pixels are data, and stay sharp. A large one would lose its thin lines that way. */
function keepPixels({ currentTarget: image }: { currentTarget: HTMLImageElement }): void {
  const isEnlarged = image.naturalWidth < image.clientWidth && image.naturalHeight < image.clientHeight;
  image.style.imageRendering = isEnlarged ? "pixelated" : "";
}

function ImageCard({ run, tag }: { run: Run; tag: string }) {
  const card = useRef<HTMLElement>(null);
  const [chosen, choose] = useState<number>();
  return (
    <section ref={card} class="card runs-card" aria-label={tag}>
      <h2>
        <Name text={tag} />
      </h2>
      <Async of={useSteps(run, "image", tag, useInSight(card))}>
        {(listed) => {
          const steps = listed?.steps ?? [];
          const index = indexOfStep(steps, chosen);
          const step = steps[index];
          if (step === undefined) return null;
          const url = urlOf("api/v1/runs/image", { run: run.id, tag, step });
          return (
            <>
              <a class="fill" href={url} target="_blank" rel="noreferrer">
                <img class="canvas run-image" src={url} alt={t.atStep(tag, step)} onLoad={keepPixels} />
              </a>
              <footer class="row">
                <StepSlider tag={tag} steps={steps} index={index} onStep={choose} />
              </footer>
            </>
          );
        }}
      </Async>
    </section>
  );
}

export function Images({ run }: { run: Run }) {
  return <TagCards tags={run.tags.image}>{(tag) => <ImageCard key={tag} run={run} tag={tag} />}</TagCards>;
}
