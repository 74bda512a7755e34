import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import uPlot from 'uplot';
import 'uplot/dist/uPlot.min.css';
import type { Tone } from '../../shared/components/status.tsx';

export interface Line {
  readonly name: string;
  readonly tone: Tone;
  /** One for each step. One that is not a number leaves a gap. */
  readonly values: readonly (number | undefined)[];
  /** The figure for the whole period. */
  readonly total: number | undefined;
}

interface Props {
  title: string;
  /** What each step is called, such as its time. */
  steps: readonly string[];
  /** The first is the chart's headline. */
  lines: readonly Line[];
  format: (value?: number) => string;
  /** The lowest that the top of the scale may be. */
  least: number;
  bars?: boolean;
  remark?: ComponentChildren;
}

const DARK = matchMedia('(prefers-color-scheme: dark)');

/** A chart in a card. Its caption gives the totals, or the figures of the step under the pointer. */
export function Chart({ title, steps, lines, format, least, bars, remark }: Props) {
  const frame = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const [step, setStep] = useState<number>();
  const series = lines.map(({ values }) => values.map((value) => (Number.isFinite(value) ? (value as number) : null)));
  const data: uPlot.AlignedData = [steps.map((_, index) => index), ...series];

  useLayoutEffect(() => {
    const element = frame.current as HTMLDivElement;
    const size = () => ({ width: element.clientWidth, height: element.clientHeight });
    const chart = new uPlot(
      {
        ...size(),
        padding: [1, 0, 1, 0],
        legend: { show: false },
        axes: [{ show: false }, { show: false }],
        cursor: { y: false, points: { show: false }, drag: { x: false } },
        scales: {
          x: { time: false, range: ({ data: [all] }) => [-0.5, all.length - 0.5] },
          y: { range: (_, _lowest, highest) => [0, ceilingOf(highest, least)] },
        },
        series: [{}, ...lines.map(({ tone }, index) => seriesOf(element, tone, index === 0, bars))],
        hooks: { setCursor: [({ cursor }) => setStep(cursor.idx ?? undefined)] },
      },
      data,
      element,
    );
    const resizes = new ResizeObserver(() => chart.setSize(size()));
    const repaint = () => chart.redraw();
    resizes.observe(element);
    DARK.addEventListener('change', repaint);
    plot.current = chart;
    return () => {
      resizes.disconnect();
      DARK.removeEventListener('change', repaint);
      chart.destroy();
    };
  }, []);
  useLayoutEffect(() => plot.current?.setData(data), [JSON.stringify(data)]);

  return (
    <figure class="card chart" aria-label={title}>
      <figcaption>
        <h3>{step === undefined ? title : `${title}, ${steps[step]}`}</h3>
        <p>
          {lines.map(({ name, tone, values, total }) => (
            <span key={name} class={`key ${tone}`}>
              <b>{format(step === undefined ? total : values[step])}</b> {name}
            </span>
          ))}
          {remark && <span class="key">{remark}</span>}
        </p>
      </figcaption>
      <small>{format(ceilingOf(Math.max(...series.flat().map(Number)), least))}</small>
      <div ref={frame} class={bars ? 'plot tall' : 'plot'} />
      <div class="axis">
        <small>{steps[0]}</small>
        <small>{steps.at(-1)}</small>
      </div>
    </figure>
  );
}

function seriesOf(element: HTMLElement, tone: Tone, isFirst: boolean, bars?: boolean): uPlot.Series {
  // A canvas knows no CSS variables, so the browser resolves the tone on an element, for the theme of the moment.
  const colour = (alpha: number) => () => {
    element.classList.add(tone);
    const { color } = getComputedStyle(element);
    element.classList.remove(tone);
    return `color-mix(in srgb, ${color} ${alpha}%, transparent)`;
  };
  if (bars)
    return { fill: colour(85), width: 0, points: { show: false }, paths: uPlot.paths.bars?.({ size: [0.7, 48] }) };
  const lonePoints = (chart: uPlot, index: number) => {
    const values = [...(chart.data[index] ?? [])];
    return values.flatMap((value, at) => (value != null && values[at - 1] == null && values[at + 1] == null ? at : []));
  };
  const points = { show: false, size: 4, fill: colour(100), filter: lonePoints };
  return { stroke: colour(100), fill: isFirst ? colour(10) : undefined, width: 1.5, points };
}

/** The next round number, so that the scale is easy to read and seldom jumps. */
function ceilingOf(highest: number | null, least: number): number {
  const most = Math.max(least, highest ?? 0);
  const unit = 10 ** Math.floor(Math.log10(most));
  return ([1, 1.5, 2, 3, 4, 5, 6, 8].find((step) => step * unit >= most) ?? 10) * unit;
}
