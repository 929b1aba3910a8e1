// Marks parts of a Node program for memtrack. Without the preload, all of this does nothing.

/** Whether the program is being recorded. */
export function active(): boolean;

/** Starts a region, which `memtrack-symbolize --region` can show by itself. */
export function begin(name: string): void;

/** Ends the region of that name. */
export function end(name: string): void;

/** Leaves out what the process allocates until `resume`. */
export function pause(): void;

export function resume(): void;

/** Measures a function by itself. If it returns a promise, the region lasts until that settles. */
export function region<T>(name: string, work: () => T): T;
