// For each mode, some values of its fields. The first are those of a new page.

const lines = (...texts) => texts.join("\n");

export const EXAMPLES = {
  label: {
    Review: {
      text:
        "I wanted to love this film. The cast is terrific, but the plot wasn't interesting and the first hour " +
        "drags badly. The music isn't bad. In the end it is a dull, overlong disappointment.",
    },
    Negation: { text: "The ending is not very good." },
    But: { text: "The plot is dull, but the cast is very funny." },
  },
  marked: {
    Part: { text: "My <e1>flat</e1> has a large <e2>kitchen</e2>." },
    Cause: { text: "The <e1>fire</e1> was caused by a <e2>candle</e2>." },
  },
  pair: {
    Entailment: { premise: "A dog runs on the beach.", hypothesis: "An animal is outside." },
    Negation: { premise: "A man is playing a guitar.", hypothesis: "Nobody is playing an instrument." },
  },
  rank: {
    Negation: {
      query: "The room was clean.",
      texts: lines("The room was not clean.", "The room wasn't dirty.", "The room was filthy.", "The train was late."),
    },
    "Word order": {
      query: "The dog chased the boy.",
      texts: lines("The boy chased the dog.", "The boy was chased by the dog.", "It rained all day."),
    },
  },
};

export const examplesFor = (mode, model) => EXAMPLES[mode === "label" && model.needs_marks ? "marked" : mode];
