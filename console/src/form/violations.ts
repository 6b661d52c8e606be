import type { Violation } from "#sdk/errors";

/** Sorts violations into those for the fields at `pointers`, and those for a list above the form. */
export function placeViolations(
  violations: readonly Violation[],
  pointers: readonly string[],
): { placed: Violation[]; unplaced: Violation[] } {
  const hasField = ({ path }: Violation): boolean => pointers.includes(path);
  const isWithin = ({ path }: Violation, union: Violation): boolean => path.startsWith(`${union.path}/`);
  const atFields = violations.filter(hasField);
  const unions = violations.filter(({ message }) => /\b(oneOf|anyOf)$/.test(message));
  // That no option fits adds nothing once a field of the chosen option says why.
  const explained = unions.filter((union) => atFields.some((each) => isWithin(each, union)));
  // The daemon tells what each option lacks, and only the chosen one has fields.
  const isOfOtherOption = (each: Violation): boolean => explained.some((union) => isWithin(each, union));
  return {
    placed: atFields.filter((each) => !explained.includes(each)),
    unplaced: violations.filter(
      (each) => !hasField(each) && !explained.includes(each) && !isOfOtherOption(each),
    ),
  };
}
