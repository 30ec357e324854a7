// The parts of the review screen. It is a script, so that a file and a service can both hand it over.

export const MARKUP = `
  <div class="toolbar">
    <p id="summary" role="status"></p>
    <button id="problems" hidden></button>
    <span id="saving"></span>
  </div>
  <progress id="progress" aria-label="Pages read"></progress>
  <p id="forgetful" class="notice" role="alert" hidden>This browser will not keep your answers. Save before you leave.</p>

  <form id="card" class="card">
    <canvas id="close-up" role="img" aria-label="The writing"></canvas>
    <div class="about">
      <p><strong id="place"></strong> <span id="reason" class="quiet"></span></p>
      <button id="whole" type="button" aria-pressed="false">Whole page</button>
    </div>
    <div class="entry">
      <input id="answer" class="field" aria-label="What is written" aria-describedby="place reason match"
        autocomplete="off" autocapitalize="off" spellcheck="false" enterkeyhint="next">
      <button id="accept">Accept</button>
      <button id="skip" type="button">Skip</button>
      <button id="undo" type="button">Undo</button>
    </div>
    <p id="match" aria-live="polite"></p>
    <div id="offers"></div>
  </form>

  <div id="readings" class="scrolls"><table id="table" aria-label="All readings. Choose one to see it"></table></div>
  <svg id="sheet" class="card" role="img" aria-label="The page, with what was found on it"><g></g><g id="marks"></g></svg>

  <div id="ending" class="quiet">
    <p id="keys">
      <kbd>Enter</kbd> accepts and goes on, <kbd>↑</kbd> <kbd>↓</kbd> move among the doubts, and with <kbd>Shift</kbd> among
      all readings. <kbd>Esc</kbd> undoes, and <kbd>Ctrl</kbd>+<kbd>S</kbd> saves.
    </p>
    <p id="destination"></p>
    <p id="teaching" hidden><button id="lesson"></button></p>
  </div>
`;
