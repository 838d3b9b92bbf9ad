const CPUS_MAX = 8192;

/** The CPU numbers in a list as the kernel writes it, such as `0-3,8`. */
export function cpusIn(list: string): number[] {
  return list.split(',').flatMap((range) => {
    const [first = 0, last = first] = range.split('-').map(Number);
    return Array.from({ length: Math.min(last + 1, CPUS_MAX) - first }, (_, step) => first + step);
  });
}
