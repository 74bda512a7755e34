/** Goes on with a value at once, or with a promised one when it is there. An `await` would always yield. */
export function andThen<T, U>(value: T | Promise<T>, next: (value: T) => U): U | Promise<Awaited<U>> {
  return value instanceof Promise ? (value.then(next) as Promise<Awaited<U>>) : next(value);
}
