export const chart = () => Object.assign(new Image(), { src: new URL("../pictures/chart.png", import.meta.url) });
