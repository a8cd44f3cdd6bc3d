import { quote } from 'shlex'

/** Shell variables for the script, by name. The service quotes the values. */
export type Variables = Record<string, string>

/** One assignment for each variable. Quoting keeps every value text. */
export const assignments = (variables: Variables) =>
  Object.entries(variables)
    .map(([name, value]) => `${name}=${quote(value)}`)
    .join('\n')

/** A list, as the shell takes it: one item a line. */
export const lines = (items: string[] = []) => items.join('\n')

/** A switch, as the shell takes it: empty when off. */
export const flag = (on: boolean | undefined) => (on ? 'yes' : '')

/** For text that may hold newlines but has to be one word of a list. */
export const base64 = (text: string) => Buffer.from(text).toString('base64')

/**
 * Puts the parts in one `{ }` group, which a shell does not start until it has read all of it. Nothing follows the
 * closing brace, so a text that is cut anywhere is a syntax error. Tracing goes off before any secret is assigned.
 */
export const wholeOrNothing = (title: string, parts: string[]) =>
  [`#!/bin/sh\n{ # ${title}\nset +aevx`, ...parts.map((part) => part.trim()).filter(Boolean), '}'].join('\n\n')
