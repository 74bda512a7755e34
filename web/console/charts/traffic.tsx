import { Empty, Loaded } from '../../shared/components/loaded.tsx';
import { Section } from '../../shared/components/page.tsx';
import type { Tone } from '../../shared/components/status.tsx';
import { Choices } from '../../shared/components/tabs.tsx';
import { count, duration, number, percent, time } from '../../shared/format.ts';
import { useParam } from '../../shared/location.ts';
import type { Reply } from '../../shared/routes.ts';
import { POLL_MS, type Resource, useApi } from '../../shared/use-api.ts';
import { Chart } from './chart.tsx';

export type Traffic = Reply<'GET /traffic'>;
export type Series = Traffic['all'];
type Read = (figures: Series['total'], seconds: number) => number | undefined;

const WINDOWS = [
  ['5m', '5 min'],
  ['15m', '15 min'],
  ['1h', '1 hour'],
] as const;

function useWindow() {
  const [chosen, choose] = useParam('window', '5m');
  return { window: WINDOWS.find(([each]) => each === chosen)?.[0] ?? '5m', choose };
}

/** Recent traffic, for the period in the URL. */
export function useTraffic(): Resource<Traffic> {
  return useApi('GET /traffic', { query: { window: useWindow().window } }, { pollMs: POLL_MS });
}

/** Absent for a server that had no calls. */
export function seriesOf(traffic: Traffic | undefined, server: string): Series | undefined {
  return traffic?.servers.find(({ name }) => name === server);
}

export function Period() {
  const { window, choose } = useWindow();
  return <Choices label="Period" options={WINDOWS} value={window} onChoose={choose} />;
}

export function TrafficSection({ traffic, server }: { traffic: Resource<Traffic>; server?: string }) {
  return (
    <Section title="Traffic" actions={<Period />}>
      <Loaded of={traffic}>
        {(data) => {
          const series = server === undefined ? data.all : seriesOf(data, server);
          if (series?.total.calls) return <Charts traffic={data} series={series} />;
          return (
            <Empty title="No calls in this period">
              They show here seconds after a <a href="#/connect">connected host</a> makes them.
            </Empty>
          );
        }}
      </Loaded>
    </Section>
  );
}

function Charts({ traffic: { from, stepMs }, series: { total, points } }: { traffic: Traffic; series: Series }) {
  const steps = points.map((_, step) => time(Date.parse(from) + step * stepMs));
  const line = (name: string, tone: Tone, read: Read) => ({
    name,
    tone,
    values: points.map((point) => read(point, stepMs / 1000)),
    total: read(total, (points.length * stepMs) / 1000),
  });
  const rate = [line('on average', 'accent', ({ calls }, seconds) => calls / seconds)];
  const errors = [
    line('failed', 'bad', ({ errors, toolErrors, calls }) => (errors + toolErrors) / calls),
    line('tool errors', 'warn', ({ toolErrors, calls }) => toolErrors / calls),
  ];
  const latency = [line('p95', 'violet', ({ p95Ms }) => p95Ms), line('mean', 'plain', ({ meanMs }) => meanMs)];
  const perSecond = (value = 0) => `${number(value)}/s`;
  return (
    <div class="charts">
      <Chart title="Rate" steps={steps} lines={rate} format={perSecond} least={1} remark={count(total.calls, 'call')} />
      <Chart title="Errors" steps={steps} lines={errors} format={percent} least={0.01} />
      <Chart title="Latency" steps={steps} lines={latency} format={duration} least={10} />
    </div>
  );
}

export function Sparkline({ series: { points, total } }: { series: Series }) {
  const most = Math.max(1, ...points.map(({ calls }) => calls));
  const line = points.map(({ calls }, step) => `${step},${1 - calls / most}`).join(' ');
  const last = points.length - 1;
  return (
    <svg class="sparkline" viewBox={`0 0 ${last} 1`} preserveAspectRatio="none" role="img">
      <title>{count(total.calls, 'call')}</title>
      <polygon points={`0,1 ${line} ${last},1`} />
      <polyline points={line} />
    </svg>
  );
}
