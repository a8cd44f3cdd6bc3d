// The view, the thing that it shows and its filters are in the address's fragment, so that they can be shared. Such as
// #/joins?state=failed or #/grants/workers.
import { useEffect, useState } from 'preact/hooks'

type Filters = Record<string, string | undefined>

export function useAddress() {
  const [hash, setHash] = useState(location.hash)
  useEffect(() => {
    const follow = () => setHash(location.hash)
    addEventListener('hashchange', follow)
    return () => removeEventListener('hashchange', follow)
  }, [])
  const [path = '', query] = hash.replace(/^#\/?/, '').split('?')
  const [view = '', item] = path.split('/')
  const filters: Filters = Object.fromEntries(new URLSearchParams(query))
  return {
    view,
    item: item || undefined,
    filters,
    /** An empty value removes the filter. It adds no step to the history. */
    setFilter: (name: string) => (value: string) => location.replace(linkTo(path, { ...filters, [name]: value })),
  }
}

export function linkTo(path: string, filters: Filters = {}): string {
  const query = new URLSearchParams(Object.entries(filters).filter((entry): entry is [string, string] => !!entry[1]))
  return `#/${path}${query.size ? `?${query}` : ''}`
}
