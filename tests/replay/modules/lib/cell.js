/** @param {string} text */
export const cell = (text) => Object.assign(document.createElement("td"), { textContent: text });
