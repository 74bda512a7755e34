import { z } from 'zod';
import { count, httpUrl } from './units.ts';

const embeddings = z.strictObject({
  url: httpUrl.describe('An OpenAI-compatible embeddings endpoint, such as `https://llm.internal/v1/embeddings`.'),
  model: z.string().min(1).describe('The model to ask for.'),
  dimensions: count.optional().describe('Asks for shorter vectors, where the model can give them.'),
  headers: z.record(z.string(), z.string()).default({}).describe('Headers to send, such as `authorization`.'),
});

export const search = z.strictObject({
  embeddings: embeddings
    .optional()
    .describe("Blends search by meaning in. It is sent tools' descriptions and queries."),
});

export type EmbeddingsEntry = z.output<typeof embeddings>;
