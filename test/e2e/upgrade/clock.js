// Preloaded into a gateway: starts its clock at CLOCK_START, since embedded records carry the dates when they expire.
const RealDate = Date;
const shift = Number(process.env.CLOCK_START) - RealDate.now();

globalThis.Date = class extends RealDate {
  constructor(...args) {
    super(...(args.length > 0 ? args : [RealDate.now() + shift]));
  }

  static now() {
    return RealDate.now() + shift;
  }
};
