// Builds the package when npm installs a checkout, packs it, or installs it from a git URL.
//
// For `npm install -g GIT-URL`, npm runs an inner install in a temporary clone and lets it inherit --global
// (https://github.com/npm/cli/issues/8440). That installs no build tools, and replaces the package's folder with a link
// to the clone, which is then deleted. This script repairs both. `bundleDependencies` in package.json is the third
// part: npm unpacks such a package before its dependencies, so the inner install cannot delete them.
import { execFileSync } from 'node:child_process'
import { existsSync, lstatSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs'
import { basename, join } from 'node:path'

const { npm_execpath, npm_config_global_prefix = '', npm_package_name, _PACOTE_NO_PREPARE_ } = process.env
const here = realpathSync('.')

// Output goes to stderr, as `npm pack` prints the tarball's name on stdout.
const npm = (...args) =>
  execFileSync(process.execPath, [npm_execpath, ...args, '--global=false', '--location=project', '--prefix', here], {
    stdio: ['ignore', 2, 2],
  })

function removeLinkToClone() {
  const folder = join(
    npm_config_global_prefix,
    process.platform === 'win32' ? '' : 'lib',
    'node_modules',
    npm_package_name,
  )
  if (!existsSync(folder) || !lstatSync(folder).isSymbolicLink() || realpathSync(folder) !== here) return
  unlinkSync(folder)
  mkdirSync(folder)
}

const isNpmsClone = basename(here).startsWith('git-clone')

// npm runs this again after its inner install, so once is enough.
if (!(isNpmsClone && _PACOTE_NO_PREPARE_)) {
  if (isNpmsClone) removeLinkToClone()
  const isInstalling = ['ci', 'install'].includes(process.env.npm_command) && process.env.npm_config_global !== 'true'
  if (!existsSync('node_modules/esbuild') && (isNpmsClone || !isInstalling))
    npm('ci', '--include=dev', '--include=optional', '--ignore-scripts', '--dry-run=false', '--no-audit', '--no-fund')
  // An install with --omit=dev has no build tools, and wants no build.
  if (existsSync('node_modules/esbuild')) npm('run', 'build')
}
