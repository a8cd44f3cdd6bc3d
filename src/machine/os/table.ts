import apt from './apt.sh'
import dnf from './dnf.sh'
import zypper from './zypper.sh'

/**
 * The families of operating systems. A machine is of the first whose program it has. `os OPERATION` calls the family's
 * function `NAME_OPERATION`, or else its package format's.
 */
export const OS_FAMILIES = [
  { name: 'apt', program: 'apt-get', format: 'apt', module: apt },
  { name: 'dnf', program: 'dnf', format: 'rpm', module: dnf },
  { name: 'zypper', program: 'zypper', format: 'rpm', module: zypper },
]

/** The script cannot know which family it will meet, so this module brings them all. */
export const families = `# module: families
# needs: ${OS_FAMILIES.map(({ name }) => name).join(' ')}
OS_FAMILIES='${OS_FAMILIES.map(({ name, program, format }) => `${name}:${program}:${format}`).join(' ')}'
OS_FAMILY_NAMES='${OS_FAMILIES.map(({ name }) => name)
  .join(', ')
  .replace(/, (\w+)$/, ' and $1')}'`
