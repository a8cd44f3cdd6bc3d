export const STYLE = `
:root{color-scheme:light dark;--line:#8883;--dim:light-dark(#59636e,#9aa4af);--link:light-dark(#0b5cc2,#79b2ff)}
body{font:15px/1.55 system-ui,sans-serif;margin:0 auto;max-width:78rem;display:grid;grid-template-columns:18rem minmax(0,1fr)}
nav{position:sticky;top:0;height:100vh;overflow:auto;box-sizing:border-box;padding:1.5rem 1rem;font-size:13.5px;border-right:1px solid var(--line)}
nav a{display:block;padding:.15rem 0;color:inherit}nav a.group{margin-top:.8rem;font-weight:600}
main{padding:1rem 2rem 4rem}a{color:var(--link);text-decoration:none}a:hover{text-decoration:underline}
h2{margin:3rem 0 0}h3{margin:0 0 .5rem}h3 a{color:inherit}h4{margin:1.2rem 0 .3rem}p{margin:.5rem 0}
section{margin-top:1.2rem;padding:1.2rem 0 .5rem;border-top:1px solid var(--line)}tr:target{background:#fc03}
code,pre{font:13px/1.5 ui-monospace,monospace}p code,td code{overflow-wrap:anywhere}
pre{white-space:pre-wrap;overflow-wrap:anywhere;margin:.5rem 0;padding:.7rem .9rem;border-radius:6px;background:#8881}
summary{cursor:pointer;color:var(--link)}small{color:var(--dim);font-size:13px}
table{border-collapse:collapse;width:100%}td{padding:.3rem 1rem .3rem 0;vertical-align:baseline;border-top:1px solid var(--line)}
td:first-child{width:1%;min-width:11rem;white-space:nowrap}
.method{padding:.15rem .5rem;border-radius:4px;color:#fff;background:#8a5a00;font-size:12px}
.GET{background:#0b5cc2}.POST{background:#1a7f37}.DELETE{background:#c62832}
@media(max-width:50rem){body{display:block}nav{position:static;height:auto;columns:12rem;border:0}main{padding:1rem}td:first-child{min-width:0;white-space:normal;width:35%}}`
