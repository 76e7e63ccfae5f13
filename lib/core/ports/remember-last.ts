/** Makes a pure function keep its last result, for callers that often ask the same thing several times in a row. */
export function rememberLast<In extends string | number, Out>(
  compute: (input: In) => Out,
): (input: In) => Out {
  let last: { readonly input: In; readonly output: Out } | undefined;
  return (input) => {
    if (last?.input !== input) last = { input, output: compute(input) };
    return last.output;
  };
}
