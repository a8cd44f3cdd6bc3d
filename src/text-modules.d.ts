// esbuild, wrangler and Vitest each load a .sh file as its text.
declare module '*.sh' {
  const text: string
  export default text
}
