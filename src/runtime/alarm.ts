import { type Slot, SlotSet } from './slot-set.ts';

const SWEEP_MS = 20;

/** Alarms that have no timer yet. */
const withoutTimer = new SlotSet<Alarm>();
let sweepIsSet = false;

/**
 * A cheap timeout, for work that nearly always ends long before it. Setting and clearing a timer is a large part of a quick call's
 * cost, so an alarm gets one only if it is still set at the next sweep. It rings on time, or at that sweep if later.
 */
export class Alarm {
  private dueAt = 0;
  private cleared = false;
  private slot: Slot<Alarm> | undefined;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly ms: number,
    private readonly ring: () => void,
  ) {
    this.reset();
  }

  /** Starts the time again, even if it has rung, unless it was cleared. */
  reset(): void {
    this.dueAt = performance.now() + this.ms;
    if (this.slot || this.timer || this.cleared) return;
    this.slot = withoutTimer.add(this);
    if (sweepIsSet) return;
    sweepIsSet = true;
    setTimeout(() => {
      sweepIsSet = false;
      for (const alarm of withoutTimer) if (alarm.slot) alarm.check();
    }, SWEEP_MS);
  }

  clear(): void {
    this.cleared = true;
    this.unset();
  }

  private unset(): void {
    if (this.slot) withoutTimer.remove(this.slot);
    clearTimeout(this.timer);
    this.slot = this.timer = undefined;
  }

  private check(): void {
    this.unset();
    const left = this.dueAt - performance.now();
    if (left > 0) this.timer = setTimeout(() => this.check(), Math.ceil(left));
    else this.ring();
  }
}
